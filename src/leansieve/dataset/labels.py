"""What a labelled row teaches: its class, and where it first fails."""

from leansieve.lean.error_kinds import error_kind
from leansieve.records import Row
from leansieve.syntax.tactics.proof import last_line_of_block
from leansieve.text.lexer import without_comments

BINARY_CLASSES = ("invalid", "valid")
OUTCOME_CLASSES = ("error", "valid", "sorry", "cheat", "no_theorem", "limit")
VALID_INDEX = 1
_CLASS_OF = {"axiom": "cheat", "unchecked": "cheat", "timeout": "limit", "memory": "limit"}


def outcome_of(row: Row) -> str | None:
    """Imported labels may carry only `valid`, and `TIMEOUT` as their error."""
    if outcome := row.get("outcome"):
        return str(outcome)
    if row.get("error") == "TIMEOUT":
        return "timeout"
    return {True: "valid", False: "error", None: None}[row.get("valid")]


def kind_of(row: Row) -> str | None:
    """The kind of a row's error, also for a label that came without one."""
    if outcome_of(row) != "error":
        return None
    known: str | None = row.get("error_kind")
    return known or error_kind(row["lean"], row.get("error") or "", row.get("error_line"))


def reason_of(row: Row) -> str:
    """Why a row has no label, for the counts of what was left out."""
    if row.get("no_proof"):
        return "no proof in the reply"
    return (
        "error in the statement" if kind_of(row) == "statement" else outcome_of(row) or "unlabelled"
    )


def label_of(
    row: Row, limits_are_failures: bool = True, statement_errors_are_failures: bool = False
) -> bool | None:
    """None for a row that says nothing about its proof's text alone."""
    outcome = outcome_of(row)
    if row.get("no_proof"):
        return None
    if row.get("error_kind") == "statement":
        return False if statement_errors_are_failures else None
    if outcome in ("timeout", "memory"):
        return False if limits_are_failures else None
    if outcome in (None, "wrong_statement", "crash", "environment"):
        return None
    return outcome == "valid"


def class_of(row: Row, classes: tuple[str, ...]) -> int:
    outcome = outcome_of(row) or "error"
    name = _CLASS_OF.get(outcome, outcome)
    return classes.index(name) if name in classes else 0


def failing_line(row: Row) -> int | None:
    """Lean reports unsolved goals where a block opens, but they fail at its end."""
    line: int | None = row.get("error_line")
    if outcome_of(row) != "error" or not line or line < 1:
        return None
    code = without_comments(row["lean"]).rstrip()
    return min(last_line_of_block(code, line) if leaves_goals(row) else line, code.count("\n") + 1)


def leaves_goals(row: Row) -> bool:
    return str(row.get("error") or "").lstrip().startswith("unsolved goals")
