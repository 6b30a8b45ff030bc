"""Drops look-alikes of a benchmark, together with their attempts and mutants."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from leansieve.decontam.index import DEFAULT_THRESHOLD, BenchmarkIndex
from leansieve.records import Fields, Json, read_raw, record_writer
from leansieve.records.columns import renamed_columns, with_our_fields
from leansieve.sources.statements import (
    formal_text,
    informal_text,
    is_lean_file,
    name_of,
    statement_rows,
)
from leansieve.system import FileName, LeansieveError, tracked
from leansieve.system.outputs import claimed
from leansieve.system.parallel import mapped
from leansieve.system.storage import is_stream


@dataclass
class DecontamSummary:
    report: Path
    """JSON Lines: each dropped row, with its match."""
    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


def decontaminate(
    source: FileName,
    against: FileName,
    out: FileName,
    *,
    report: FileName | None = None,
    threshold: float | None = None,
    fields: Fields = None,
) -> DecontamSummary:
    """Writes the rows of `source` that look like nothing in `against` to `out`, unchanged."""
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise LeansieveError(f"the threshold is {threshold}; it must be above 0 and at most 1")
    out = Path(out)
    theirs, ours = _fields_in(Path(against), fields), _fields_in(Path(source), fields)
    # A column that neither has is kept, for the rows to refuse.
    fields = {name: c for name, c in (fields or {}).items() if name in ours or name not in theirs}
    index = BenchmarkIndex((row for _, row in statement_rows(Path(against), theirs)), threshold)
    if not index.rows:
        raise LeansieveError(f"{against}: holds no theorem to compare with")
    stem = out.name.removesuffix(".gz").removesuffix(".jsonl").removesuffix(".json")
    home = Path() if is_stream(out) else out.parent
    report_path = Path(report) if report else home / f"{stem}.matches.jsonl"
    read = partial(read_raw, Path(source), list((fields or {}).values()))
    with claimed([out, report_path], [source, against]):
        return filter_rows(read, index, out, report_path, fields)


def _fields_in(path: Path, fields: Fields) -> dict[str, str]:
    """`--field` serves the rows and the benchmark, whichever has the column."""
    if not fields:
        return {}
    first = next(
        (row for _, row in read_raw(path, list(fields.values())) if not is_lean_file(row)), {}
    )
    columns = {column.strip().lower() for column in first}
    return {name: column for name, column in fields.items() if column.lower() in columns}


def filter_rows(
    read: Callable[[], Iterable[tuple[str, Json]]],
    index: BenchmarkIndex,
    out: Path,
    report: Path,
    fields: Fields = None,
) -> DecontamSummary:
    """Reads the rows several times: a row's flagged relative may come after it."""
    summary, flagged, has_parents = DecontamSummary(report), _Flagged(), False
    examined = (
        mapped(partial(_match, index, fields), tracked(read(), "decontam")) if index.rows else ()
    )
    for number, ((place, raw), match) in enumerate(examined):
        row = renamed_columns(place, raw, fields)
        if match:
            flagged.flag(number, row, match)
        has_parents |= row.get("parent") is not None
    while (
        has_parents
        and flagged.direct
        and sum(
            flagged.inherit(n, renamed_columns(*placed, fields)) for n, placed in enumerate(read())
        )
    ):
        pass
    with record_writer(out) as keep, record_writer(report) as drop:
        for number, (place, raw) in enumerate(read()):
            row = renamed_columns(place, raw, fields)
            if found := flagged.match_of(number, row):
                summary.dropped[found["reason"]] += 1
                drop({"id": row.get("id", name_of(row)), "place": Path(place).name, **found})
            else:
                summary.kept += 1
                keep(raw)
    return summary


def _match(index: BenchmarkIndex, fields: Fields, placed: tuple[str, Json]) -> Json | None:
    place, row = placed[0], with_our_fields(*placed, fields)
    text = formal_text(row, place)
    found = index.match_file(text)
    if not found and isinstance(row.get("lean"), str) and row["lean"] != text:
        found = index.match_file(row["lean"])
    if not (match := found or index.match_words(informal_text(row, text))):
        return None
    return {
        "reason": match.reason,
        "similarity": round(match.similarity, 3),
        "match": match.benchmark["id"],
        "text": match.text,
        "match_text": match.benchmark["claim"],
    }


class _Flagged:
    def __init__(self) -> None:
        self.direct: dict[int, Json] = {}
        self._relatives: dict[str, Json] = {}

    def flag(self, number: int, row: Json, found: Json) -> None:
        self.direct[number] = found
        for key in (*_problem_keys(row), *([f"id {row['id']}"] if "id" in row else [])):
            self._relatives.setdefault(key, found)

    def inherit(self, number: int, row: Json) -> bool:
        """Passes a flag on, so that a mutant's own mutants follow it."""
        found = None if number in self.direct else self.match_of(number, row)
        if found:
            self.flag(number, row, found)
        return bool(found)

    def match_of(self, number: int, row: Json) -> Json | None:
        if number in self.direct or not self._relatives:
            return self.direct.get(number)
        for key in (*_problem_keys(row), f"id {row.get('parent')}"):
            if found := self._relatives.get(key):
                return found | {"reason": "goes with a flagged row"}
        return None


def _problem_keys(row: Json) -> list[str]:
    return [] if row.get("problem") in (None, "") else [f"problem {row['problem']}"]
