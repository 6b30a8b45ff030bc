"""The fields that leansieve knows; docs/records.md describes them. Others pass through unseen."""

from collections.abc import Container
from typing import Any, TypedDict, cast

MAX_ROW_CHARACTERS = 64_000_000
MAX_LEAN_CHARACTERS = 1_000_000

Json = dict[str, Any]
"""An object as a file holds it, before any field is checked."""


class Row(TypedDict, total=False):
    id: str | int
    lean: str
    statement: str
    reply: str
    prompt: str | list[dict[str, str]]
    no_proof: str
    """Why a reply gave no file."""
    sample: int
    round: int
    """0 for an independent sample, and from 1 for its corrections."""
    informal: str
    problem: str | int | float
    group: str | int | float
    prover: str
    source: str
    family: str
    parent: str | int
    mutation: str
    lender: str
    renamed: dict[str, str]

    valid: bool | None
    outcome: str
    error: str | None
    error_line: int | None
    error_kind: str | None
    parses: bool | None
    error_column: int | None
    goals: list[str] | None
    accepted_lines: int | None
    messages: list[Json]
    sorries: list[Json]
    answers: list[Json]
    auto_bound: list[str]
    seconds: float
    toolchain: str | None
    backend: str | None
    checks: list[str]
    record_format: int

    repaired: bool

    p_valid: float
    length: float
    """In place of `lean`, for a replay."""
    stands_for: float
    """In a trial, how many rows of the whole run are like this one."""


def without(row: Row, names: Container[str]) -> Row:
    return cast(Row, {name: value for name, value in row.items() if name not in names})
