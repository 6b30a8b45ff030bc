"""Reads the sieve's input once, keeping apart what the scheduler must not see."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

from leansieve.lean.options import LeanOptions
from leansieve.lean.project import usual_header
from leansieve.lean.verdict import Attempt
from leansieve.records import Fields, Json, Row
from leansieve.records.schema import checked, read_mapped, theorem_of
from leansieve.sieve import replay as replaying
from leansieve.sieve.scheduler import Plan
from leansieve.system import LeansieveError, digest
from leansieve.system.on_disk import DiskList


class Rows:
    def __init__(
        self,
        source: Path,
        fields: Fields,
        replay: Plan | None,
        options: LeanOptions,
        is_scored: bool,
        keeps_whole: bool,
    ) -> None:
        self._source, self._fields, self._options = source, fields, options
        self._replay, self._needs_text = replay, is_scored or not replay
        self.names: DiskList[tuple[str | int, str]] = DiskList()
        """Each attempt's id and theorem."""
        self.attempts: DiskList[Attempt] = DiskList()
        self._keeps_whole, self.whole = keeps_whole, DiskList[Row]()
        self.results: list[replaying.Recorded] = []
        self.skipped = 0
        self.content = ""

    def __iter__(self) -> Iterator[Row]:
        for row in checked(self._with_length(), ("lean",) if self._needs_text else ()):
            if self._replay and not replaying.can_replay(row, self._replay.longest):
                self.skipped += 1
                continue
            theorem, attempt = theorem_of(row), self._needs_text and Attempt.of(row)
            self.names.append((row["id"], theorem))
            if self._keeps_whole:
                self.whole.append(row)
            if self._replay:
                self.results.append(replaying.recorded(row))
            if attempt:
                attempt = replace(attempt, all_messages=self._options.all_messages)
                self.attempts.append(attempt)
                self.content = digest(self.content, theorem, attempt)
            shown = {name: row.get(name) for name in ("lean", "length", "p_valid")}
            yield cast(Row, shown | {"problem": theorem})
        if self.skipped and not self.names:
            raise LeansieveError(
                f"{self._source}: a replay needs rows with a verdict and `seconds`"
            )

    def _with_length(self) -> Iterator[tuple[str, Json]]:
        for place, row in read_mapped(self._source, self._fields, usual_header(self._options)):
            length = row.get("length")
            has_length = isinstance(length, int | float) and 0 <= length < math.inf
            if row.get("lean") is None and not self._needs_text and not has_length:
                raise LeansieveError(f"{place}: the row has neither `lean` nor its `length`")
            yield place, row
