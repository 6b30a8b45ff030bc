"""The record of a new attempt."""

from leansieve.records import Row, group_of, problem_of

_INHERITED = ("statement", "source", "family", "informal")


def attempt_row(origin: Row, suffix: str, lean: str, prover: str) -> Row:
    """`origin` is the statement that is attempted, or the proof that was edited."""
    return {
        "id": f"{origin['id']}{suffix}",
        "lean": lean,
        **{field: origin[field] for field in _INHERITED if field in origin},
        "problem": problem_of(origin),
        "group": group_of(origin),
        "prover": prover,
    }
