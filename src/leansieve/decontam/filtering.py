"""Drops look-alikes of a benchmark, together with their attempts and mutants."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike
from pathlib import Path

from leansieve.decontam.index import DEFAULT_THRESHOLD, BenchmarkIndex, Match
from leansieve.records import Row, read_raw, write_records
from leansieve.sources.statements import formal_text, informal_text, name_of, statement_rows
from leansieve.syntax.claims import clauses_of
from leansieve.syntax.declarations import theorems
from leansieve.system.errors import LeansieveError
from leansieve.system.progress import tracked


@dataclass
class DecontamSummary:
    report: Path
    """JSON Lines: each dropped row, with its match."""
    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


def decontaminate(
    source: str | PathLike[str],
    against: str | PathLike[str],
    out: str | PathLike[str],
    *,
    report: str | PathLike[str] | None = None,
    threshold: float | None = None,
) -> DecontamSummary:
    """Writes the rows of `source` that look like nothing in `against` to `out`, unchanged."""
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise LeansieveError(f"the threshold is {threshold}; it must be above 0 and at most 1")
    out = Path(out)
    index = BenchmarkIndex((row for _, row in statement_rows(Path(against))), threshold)
    if not index.rows:
        raise LeansieveError(f"{against}: holds no theorem to compare with")
    stem = out.name.removesuffix(".gz").removesuffix(".jsonl").removesuffix(".json")
    report_path = Path(report) if report else out.with_name(f"{stem}.matches.jsonl")
    return filter_rows(lambda: read_raw(Path(source)), index, out, report_path)


def filter_rows(
    read: Callable[[], Iterable[tuple[str, Row]]], index: BenchmarkIndex, out: Path, report: Path
) -> DecontamSummary:
    """Reads the rows several times: a row's flagged relative may come after it."""
    summary, flagged = DecontamSummary(report), _Flagged(index)
    has_parents = False
    for number, (place, row) in enumerate(tracked(read(), "decontam")):
        flagged.examine(number, place, row)
        has_parents |= row.get("parent") is not None
    while has_parents and sum(flagged.inherit(n, row) for n, (_, row) in enumerate(read())):
        pass

    def matches() -> Iterator[Row]:
        for number, (place, row) in enumerate(read()):
            if found := flagged.match_of(number, row):
                summary.dropped[found["reason"]] += 1
                yield {"id": row.get("id", name_of(row)), "place": Path(place).name, **found}

    write_records(report, matches())
    kept = (row for number, (_, row) in enumerate(read()) if not flagged.match_of(number, row))
    summary.kept = write_records(out, kept)
    return summary


class _Flagged:
    def __init__(self, index: BenchmarkIndex) -> None:
        self._index = index
        self._direct: dict[int, Row] = {}
        self._relatives: dict[str, Row] = {}
        self._match = lru_cache(maxsize=256)(self._match_text)

    def _match_text(self, text: str) -> tuple[Match, str] | None:
        """Every theorem of a file counts: a helper lemma can be a benchmark problem too."""
        for theorem in reversed(theorems(text)):
            if theorem.signature and (match := self._index.match_clauses(clauses_of(theorem))):
                return match, text[theorem.start : theorem.signature_end]
        return None

    def examine(self, number: int, place: str, row: Row) -> None:
        text = formal_text(row, place)
        found = self._match(text)
        if not found and isinstance(row.get("lean"), str) and row["lean"] != text:
            found = self._match(row["lean"])
        informal = "" if found else informal_text(row, text)
        if informal and (by_words := self._index.match_words(informal)):
            found = by_words, informal
        if found:
            match, own = found
            statement = match.benchmark["statement"]
            self._flag(number, row, {
                "reason": match.reason,
                "similarity": round(match.similarity, 3),
                "match": match.benchmark["id"],
                "text": own,
                "match_text": statement[theorems(statement)[-1].start :],
            })  # fmt: skip

    def _flag(self, number: int, row: Row, found: Row) -> None:
        self._direct[number] = found
        for key in (*_problem_keys(row), *([f"id {row['id']}"] if "id" in row else [])):
            self._relatives.setdefault(key, found)

    def inherit(self, number: int, row: Row) -> bool:
        """Passes a flag on, so that a mutant's own mutants follow it."""
        found = None if number in self._direct else self.match_of(number, row)
        if found:
            self._flag(number, row, found)
        return bool(found)

    def match_of(self, number: int, row: Row) -> Row | None:
        if number in self._direct or not self._relatives:
            return self._direct.get(number)
        for key in (*_problem_keys(row), f"id {row.get('parent')}"):
            if found := self._relatives.get(key):
                return found | {"reason": "goes with a flagged row"}
        return None


def _problem_keys(row: Row) -> list[str]:
    return [] if row.get("problem") in (None, "") else [f"problem {row['problem']}"]
