"""What there is to prove in a file of rows, or in a Lean file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from leansieve.records import Fields, Json, Row, read_raw
from leansieve.records.columns import renamed_columns
from leansieve.records.schema import checked
from leansieve.sources.statements import formal_text, is_lean_file, name_of
from leansieve.syntax.files.goals import provable_in
from leansieve.syntax.files.problem import Problem
from leansieve.system import LeansieveError
from leansieve.text.header import MATHLIB_HEADER


def problem_in(source: str) -> Problem:
    if problem := Problem.of(source):
        return problem
    raise LeansieveError("it holds no theorem, lemma or example")


def problem_rows(path: Path, fields: Fields = None, header: str = MATHLIB_HEADER) -> Iterator[Row]:
    """Rows with a `statement`. A Lean file gives one for each goal that holds a `sorry`."""
    return checked(_rows(path, fields, header), required=("statement",))


def _rows(path: Path, fields: Fields, header: str) -> Iterator[tuple[str, Json]]:
    uses: Counter[str] = Counter()

    def unique(name: str | None) -> str | None:
        """ProofNet, for one, gives several problems the same name."""
        uses[name or ""] += 1
        return name if not name or uses[name] == 1 else f"{name}#{uses[name]}"

    for place, raw in read_raw(path, list((fields or {}).values())):
        if is_lean_file(row := renamed_columns(place, raw, fields)):
            text = row["lean"]
            for number, goal in enumerate(provable_in(text), 1):
                if goal.is_open:
                    name = unique(f"{row['id']}:{goal.name or number}")
                    yield place, {"id": name, "statement": Problem.at(text, goal).statement}
        else:
            name = row["id"] if row.get("id") is not None else unique(name_of(row))
            yield place, row | {"id": name, "statement": formal_text(row, place, header)}
