"""What there is to prove in a file of rows, or in a Lean file."""

from collections.abc import Iterator
from pathlib import Path

from leansieve.records import Json, Row, read_raw
from leansieve.records.schema import checked
from leansieve.sources.statements import formal_text, name_of
from leansieve.syntax.declarations import mentions_sorry, theorems
from leansieve.syntax.problem import Problem
from leansieve.system import LeansieveError


def problem_in(source: str) -> Problem:
    if problem := Problem.of(source):
        return problem
    raise LeansieveError("it holds no theorem, lemma or example")


def problem_rows(path: Path) -> Iterator[Row]:
    """Rows with a `statement`. A Lean file gives one for each theorem that holds a `sorry`."""
    return checked(_rows(path), required=("statement",))


def _rows(path: Path) -> Iterator[tuple[str, Json]]:
    for place, row in read_raw(path):
        if row.keys() == {"id", "lean"} and ".lean" in str(row["id"]).lower():
            text = row["lean"]
            for number, theorem in enumerate(theorems(text), 1):
                if mentions_sorry(text[theorem.signature_end : theorem.end]):
                    name = f"{row['id']}:{theorem.name or number}"
                    yield place, {"id": name, "statement": text[: theorem.end]}
        else:
            fields = {"id": row.get("id", name_of(row)), "statement": formal_text(row, place)}
            yield place, row | fields
