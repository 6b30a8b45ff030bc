"""The record of a new attempt."""

from typing import cast

from leansieve.records import Row, group_of, problem_of

_INHERITED = ("statement", "source", "family", "informal")


def attempt_row(origin: Row, suffix: str, lean: str, prover: str) -> Row:
    """`origin` is the statement that is attempted, or the proof that was edited."""
    row: Row = {"id": f"{origin['id']}{suffix}", "lean": lean}
    row |= cast(Row, {field: origin.get(field) for field in _INHERITED if field in origin})
    return row | {"problem": problem_of(origin), "group": group_of(origin), "prover": prover}
