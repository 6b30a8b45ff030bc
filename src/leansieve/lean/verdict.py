"""What a check asks and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import Protocol, Self

from leansieve.lean.error_kinds import error_kind
from leansieve.lean.time_limit import TimeLimit
from leansieve.records import RECORD_FORMAT, Json, Row
from leansieve.records.row import without
from leansieve.text.header import imports_end, imports_of
from leansieve.text.lexer import code_tokens

UNDECIDED = ("timeout", "memory", "crash", "environment")
OUTCOMES = (
    "valid",
    "error",
    "sorry",
    "axiom",
    "unchecked",
    "no_theorem",
    "wrong_statement",
    *UNDECIDED,
)
MAX_ERROR_CHARACTERS = 2000
MAX_GOAL_CHARACTERS = 10_000
OCCASIONAL_FIELDS = (
    "answers",
    "auto_bound",
    "error_column",
    "goals",
    "accepted_lines",
    "messages",
    "sorries",
)

RULES = 4
"""Raise this only when a change can alter a verdict: every stored one is then checked again,
unless `pool/older_verdicts.py` can tell that it still holds."""


@dataclass(frozen=True)
class Attempt:
    lean: str
    statement: str | None = None
    all_messages: bool = False
    stops_early: bool = False
    """Whether `all_messages` means only those up to the first error."""

    @classmethod
    def of(cls, row: Row) -> "Attempt":
        return cls(row["lean"], row.get("statement") or None)


def family_of(lean: str) -> int:
    """Equal for attempts on one theorem, which a worker checks faster one after another."""
    return hash(lean.partition(":= by")[0])


@dataclass(frozen=True)
class Verdict:
    """Lean's answer on one file, and the checks that stand behind it."""

    outcome: str
    error: str | None = None
    error_line: int | None = None
    parses: bool | None = None
    seconds: float = 0.0
    toolchain: str = ""
    backend: str = ""
    checks: tuple[str, ...] = ()
    error_column: int | None = None
    error_end_line: int | None = None
    step_line: int | None = None
    """Where the failing step begins."""
    goals: Sequence[str] | None = None
    messages: Sequence[Json] | None = None
    sorries: Sequence[Json] = ()
    answers: Sequence[Json] = ()
    auto_bound: Sequence[str] = ()
    was_starved: bool = False
    """Lean had much less than a whole core."""

    @property
    def valid(self) -> bool | None:
        return None if self.outcome in UNDECIDED else self.outcome == "valid"

    def backed_by(
        self, backend: str, toolchain: str, limit: TimeLimit, *checks: str | None
    ) -> Self:
        return replace(
            self, backend=backend, toolchain=toolchain, checks=tuple(filter(None, checks)),
            seconds=limit.spent, was_starved=limit.was_starved,
        )  # fmt: skip

    def fields(self, source: str) -> Row:
        """The fields that labelling writes into the record of the file `source`."""
        kind = None
        if self.outcome == "error":
            kind = error_kind(source, self.error or "", self.error_line, self.error_column)
        fields: Row = {
            "valid": self.valid,
            "outcome": self.outcome,
            "error": self.error and self.error[:MAX_ERROR_CHARACTERS],
            "error_line": self.error_line,
            "error_kind": kind,
            "parses": self.parses,
            "seconds": round(self.seconds, 4),
            "toolchain": self.toolchain,
            "backend": self.backend,
            "checks": list(self.checks),
            "record_format": RECORD_FORMAT,
        }
        if self.outcome == "error":
            fields |= self._place_of_error(kind)
        if self.messages is not None:
            fields |= {"messages": list(self.messages), "sorries": list(self.sorries)}
        if self.answers:
            fields["answers"] = list(self.answers)
        if self.auto_bound:
            fields["auto_bound"] = list(self.auto_bound)
        return fields

    def _place_of_error(self, kind: str | None) -> Row:
        """What a prompt for repairing the proof needs."""
        goals, accepted = self.goals, (self.step_line or self.error_line or 1) - 1
        if kind == "unsolved_goals":  # Every step of the block worked, and these goals are left.
            goals = (self.error or "").partition("\n")[2].strip().split("\n\n")
            accepted = self.error_end_line or accepted
        return {
            "error_column": self.error_column,
            "goals": None if goals is None else [goal[:MAX_GOAL_CHARACTERS] for goal in goals],
            # Lean runs nothing of a command that does not parse.
            "accepted_lines": None if kind == "syntax" else accepted,
        }

    def written_into(self, row: Row) -> Row:
        """In place of all that an earlier verdict left there."""
        return without(row, OCCASIONAL_FIELDS) | self.fields(row["lean"])


def blaming_imports(verdict: Verdict, attempt: Attempt, compiles: Callable[[str], bool]) -> Verdict:
    """If the statement does without an import that fails, the attempt made that import up."""
    if verdict.outcome != "environment" or not attempt.statement:
        return verdict
    given = imports_of(attempt.statement).split()
    header = code_tokens(attempt.lean[: imports_end(attempt.lean)])
    added = [word for word in header if word.text not in (*given, "import")]
    if not (added and compiles(attempt.statement)):
        return verdict
    blamed = next((word for word in added if word.head in (verdict.error or "")), added[0])
    line = attempt.lean.count("\n", 0, blamed.start) + 1
    return replace(verdict, outcome="error", error_line=line)


class Backend(Protocol):
    """Checks one file at a time."""

    def check(self, attempt: Attempt, timeout: float, abandoned: Event | None = None) -> Verdict:
        """Ends early, with a time-out, once `abandoned` is set."""

    def close(self) -> None:
        """Ends its processes; may be called while another thread is checking."""
