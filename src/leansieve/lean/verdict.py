"""What a check asks and what it answers."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

from leansieve.lean.error_kinds import error_kind
from leansieve.records import RECORD_FORMAT, Row

UNDECIDED = ("timeout", "memory", "crash", "environment")
MAX_ERROR_CHARACTERS = 2000

RULES = 1
"""Raise this only when a change can alter a verdict: every stored one is then checked again."""
_FIRST_WORKER_RULES = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"


def rules_key(backend: str) -> int | str:
    """`RULES` as stored keys spell it. The worker's first rules go by a hash of its source."""
    return _FIRST_WORKER_RULES if (backend, RULES) == ("worker", 1) else RULES


@dataclass(frozen=True)
class Attempt:
    lean: str
    statement: str | None = None

    @classmethod
    def of(cls, row: Row) -> "Attempt":
        return cls(row["lean"], row.get("statement") or None)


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

    @property
    def valid(self) -> bool | None:
        return None if self.outcome in UNDECIDED else self.outcome == "valid"

    def backed_by(self, backend: str, toolchain: str, seconds: float, *checks: str | None) -> Self:
        made = tuple(filter(None, checks))
        return replace(self, backend=backend, toolchain=toolchain, seconds=seconds, checks=made)

    def fields(self, source: str) -> Row:
        """The fields that labelling writes into the record of the file `source`."""
        kind = None
        if self.outcome == "error":
            kind = error_kind(source, self.error or "", self.error_line, self.error_column)
        return {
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


class Checker(Protocol):
    """Checks one file at a time."""

    def check(self, attempt: Attempt, timeout: float) -> Verdict: ...

    def close(self) -> None:
        """Ends its processes; may be called while another thread is checking."""
