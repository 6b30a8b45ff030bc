"""The `sieve` command: reads attempts, scores them, checks them and writes each check."""

import math
import time
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool import open_pool
from leansieve.lean.verdict import Attempt
from leansieve.records import Fields, Journal, Json, Row, write_records
from leansieve.records.schema import checked, read_mapped, theorem_of
from leansieve.scoring.client import Client
from leansieve.scoring.rows import identity_of_model, scorer_at
from leansieve.sieve import replay as replaying
from leansieve.sieve.candidates import Candidates, Floats
from leansieve.sieve.live import live_checks
from leansieve.sieve.scheduler import Scheduler
from leansieve.system import FileName, LeansieveError, bar, digest, note, tracked
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed
from leansieve.system.parallel import chunks
from leansieve.system.storage import side_file

if TYPE_CHECKING:
    from leansieve.model.scorer import Scorer

_SCORE_CHUNK = 256


@dataclass
class SieveSummary:
    attempts: int = 0
    theorems: int = 0
    confirmed: dict[str, str | int] = field(default_factory=dict)
    """Each confirmed theorem, with the id of its proof."""
    outcomes: Counter[str] = field(default_factory=Counter)
    lean_seconds: float = 0.0
    scoring_seconds: float = 0.0
    everything_seconds: float = 0.0
    """To check every attempt: recorded in a replay, else estimated from the checks made."""
    skipped: int = 0
    """Rows that a replay had no verdict or time for."""

    def __str__(self) -> str:
        saved = max(0.0, self.everything_seconds - self.lean_seconds)
        skipped = f" {self.skipped} rows had no verdict or time to replay." if self.skipped else ""
        return (
            f"Confirmed {len(self.confirmed)} of {self.theorems} theorems with "
            f"{self.outcomes.total()} checks of {self.attempts} attempts.{skipped}\n"
            f"Lean time: {self.lean_seconds:.1f} s, saving about {saved:.1f} s against checking "
            f"everything. Scoring time: {self.scoring_seconds:.1f} s."
        )


def run_sieve(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    model: FileName | None = None,
    budget: float | None = None,
    replay: bool = False,
    fields: Fields = None,
) -> SieveSummary:
    """Checks attempts in the most promising order, and writes one row for each check to `out`.

    `model` is a shipped folder or a server's URL; without one, rows' own `p_valid` is used if any.
    """
    source, out, options = Path(source), Path(out), options or LeanOptions()
    budget = math.inf if budget is None else budget
    if not budget >= 0:
        raise LeansieveError(f"the budget is {budget}; it must be 0 or more seconds")
    with claimed([out], [source]):
        rows = _Rows(source, fields, replay, needs_text=not replay or bool(model))
        return _sieve(rows, out, options, model, budget, replay)


def _sieve(
    rows: "_Rows",
    out: Path,
    options: LeanOptions,
    model: FileName | None,
    budget: float,
    replay: bool,
) -> SieveSummary:
    summary = SieveSummary()
    candidates = Candidates.of(tracked(rows, "read"))
    summary.attempts, summary.theorems = len(rows.names), candidates.theorem_count
    summary.skipped = rows.skipped
    if not rows.names:
        write_records(out, [])
        return summary
    journals = []
    if model:
        started, scorer = time.monotonic(), scorer_at(model)
        job = digest(rows.content, identity_of_model(scorer))
        journals.append(Journal(side_file(out, ".scores"), job))
        candidates = candidates.scored(_scores(rows.attempts, candidates, scorer, journals[-1]))
        summary.scoring_seconds = time.monotonic() - started
    if replay:
        longest = options.timeout if "timeout" in options.model_fields_set else math.inf
        paid = replaying.replay(candidates, rows.results, longest, budget)
        write_records(out, _reported((check._asdict() for check in paid), rows, summary))
        summary.everything_seconds = sum(min(seconds, longest) for _, seconds in rows.results)
    else:
        with closing(open_pool(options)) as pool:
            job = digest(rows.content, pool.identity.key, options.timeout, options.memory_mb)
            journals.append(Journal(side_file(out, ".journal"), job))
            scheduler = Scheduler(candidates, options.timeout)
            checks = live_checks(scheduler, rows.attempts, pool, journals[-1], budget)
            with closing(checks):
                write_records(out, _reported(checks, rows, summary))
        per_check = summary.lean_seconds / max(1, summary.outcomes.total())
        summary.everything_seconds = per_check * summary.attempts
    for journal in journals:
        journal.remove()
    return summary


class _Rows:
    """Reads the input once, keeping apart what the scheduler must not see."""

    def __init__(self, source: Path, fields: Fields, replay: bool, needs_text: bool) -> None:
        self._fields = fields
        self._source, self._replay, self._needs_text = source, replay, needs_text
        self.names: DiskList[tuple[str | int, str]] = DiskList()
        """Each attempt's id and theorem."""
        self.attempts: DiskList[Attempt] = DiskList()
        self.results: list[replaying.Recorded] = []
        self.skipped = 0
        self.content = ""

    def __iter__(self) -> Iterator[Row]:
        for row in checked(self._with_length(), ("lean",) if self._needs_text else ()):
            if self._replay and not replaying.can_replay(row):
                self.skipped += 1
                continue
            theorem, attempt = theorem_of(row), self._needs_text and Attempt.of(row)
            self.names.append((row["id"], theorem))
            if self._replay:
                self.results.append(replaying.recorded(row))
            if attempt:
                self.attempts.append(attempt)
                self.content = digest(self.content, theorem, attempt)
            shown = {name: row.get(name) for name in ("lean", "length", "p_valid")}
            yield cast(Row, shown | {"problem": theorem})
        if self.skipped and not self.names:
            raise LeansieveError(
                f"{self._source}: a replay needs rows with a verdict and `seconds`"
            )

    def _with_length(self) -> Iterator[tuple[str, Json]]:
        for place, row in read_mapped(self._source, self._fields):
            length = row.get("length")
            has_length = isinstance(length, int | float) and 0 <= length < math.inf
            if row.get("lean") is None and not self._needs_text and not has_length:
                raise LeansieveError(f"{place}: the row has neither `lean` nor its `length`")
            yield place, row


def _scores(
    attempts: DiskList[Attempt], candidates: Candidates, scorer: "Client | Scorer", journal: Journal
) -> Floats:
    # Attempts on one theorem share their opening, which is then read once.
    order = np.argsort(candidates.theorems, kind="stable")
    found = array("d", (score for entry in journal for score in entry["scores"]))
    with bar("score", len(attempts), initial=len(found)) as progress:
        for chunk in chunks((attempts[index].lean for index in order[len(found) :]), _SCORE_CHUNK):
            scores = [prediction.p_valid for prediction in scorer.score(chunk)]
            journal.append({"scores": scores})
            found.extend(scores)
            progress.update(len(chunk))
    return np.array(found)[np.argsort(order)]


def _reported(checks: Iterable[Json], rows: _Rows, summary: SieveSummary) -> Iterator[Json]:
    with bar("confirmed", summary.theorems, "theorem", miniters=0) as progress:
        for check in checks:
            attempt, outcome = check.pop("attempt"), check["outcome"]
            check.pop("limit_rung", None)
            name, theorem = rows.names[attempt]
            is_new = outcome == "valid" and theorem not in summary.confirmed
            if is_new:
                summary.confirmed[theorem] = name
            summary.outcomes[outcome] += 1
            summary.lean_seconds += check["seconds"]
            progress.update(is_new)
            if outcome == "environment" and summary.outcomes[outcome] == 1:
                note(f"Warning: {name} could not be checked. Is --project needed?")
            limit = check["limit"] if check["limit"] < math.inf else None
            yield {"id": name, "problem": theorem, **check, "limit": limit}
