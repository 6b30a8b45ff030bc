"""Kimina Lean Server's requests and replies, with our audit in them."""

import json
from typing import Any, NamedTuple

from fastapi import HTTPException

from leansieve.records import Json, Row
from leansieve.records.row import MAX_LEAN_CHARACTERS

_OUR_FIELDS = (
    *("outcome", "valid", "error_line", "error_kind", "goals", "accepted_lines", "answers"),
    *("auto_bound", "toolchain", "checks"),
)


class Dialect(NamedTuple):
    """What a route calls things."""

    items: str
    name: str
    infotree: str
    default_timeout: int


CURRENT = Dialect("snippets", "id", "infotree", 30)
LEGACY = Dialect("codes", "custom_id", "infotree_type", 300)


def parsed_request(text: str, dialect: Dialect) -> tuple[list[Any], float]:
    """Its snippets, each still to be checked by `row_of`, and its time limit."""
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON ({error})") from None
    snippets = body.get(dialect.items) if isinstance(body, dict) else None
    if not isinstance(snippets, list) or (not snippets and dialect == CURRENT):
        raise HTTPException(422, f"`{dialect.items}` must be a list that is not empty")
    timeout = body.get("timeout", dialect.default_timeout)
    if not (isinstance(timeout, int | float) and timeout >= 0):
        raise HTTPException(422, "`timeout` must be a number of seconds")
    if body.get(dialect.infotree):
        raise HTTPException(422, f"`{dialect.infotree}` is not supported")
    return snippets, timeout


def name_in(snippet: Any, dialect: Dialect) -> str:
    name = snippet.get(dialect.name) if isinstance(snippet, dict) else None
    return str(name) if isinstance(name, str | int) else ""


def row_of(snippet: Any) -> Row:
    """Raises `ValueError`, which fails this snippet alone."""
    given = snippet if isinstance(snippet, dict) else {}
    lean = given["proof"] if given.get("proof") is not None else given.get("code")
    statement = given.get("statement") or ""
    if not (isinstance(lean, str) and isinstance(statement, str)):
        raise ValueError("a snippet's code, and its statement if it has one, must be text")
    if max(len(lean), len(statement)) > MAX_LEAN_CHARACTERS:
        raise ValueError(f"the snippet is over {MAX_LEAN_CHARACTERS:,} characters")
    (lean + statement).encode("utf-8")  # A lone surrogate is no text.
    return {"lean": lean, "statement": statement}


def result_of(row: Row, timeout: float) -> Json:
    """Kimina's clients call a result valid if it has no `error`, no error message and no `sorries`."""
    given: Json = dict(row)
    result = {
        "time": row["seconds"],
        **{name: given[name] for name in _OUR_FIELDS if name in given},
    }
    if row["outcome"] == "timeout":
        return result | {"error": f"Lean command timed out in {timeout:g} seconds"}
    if row["outcome"] in ("memory", "crash"):
        return result | {"error": f"{row['outcome']}: {row['error']}"}
    # Many clients find a `sorry` only by the words that Lean used up to 4.27.
    messages = [
        message | {"data": message["data"].replace("uses `sorry`", "uses 'sorry'")}
        for message in row.get("messages") or []
    ]
    sorries = row.get("sorries") or []
    shows_failure = any(message["severity"] == "error" for message in messages) or (
        row["outcome"] == "sorry" and sorries
    )
    if not row["valid"] and not shows_failure:
        cause = row["error"] if row["outcome"] == "error" else f"{row['outcome']}: {row['error']}"
        place = {"line": row["error_line"] or 1, "column": row.get("error_column") or 0}
        messages = [*messages, {"severity": "error", "pos": place, "endPos": None, "data": cause}]
    # A `sorry` that a tactic backed out of is no part of a valid proof.
    parts = {"messages": messages, "sorries": [] if row["valid"] else sorries}
    return result | {"response": {"env": 0, **{name: part for name, part in parts.items() if part}}}
