"""Statements that do not compile. Their attempts get no verdict, and the user is told once."""

from dataclasses import dataclass, field

from leansieve.records import Row
from leansieve.syntax.files.goals import goals_of
from leansieve.syntax.files.old_spellings import big_operators
from leansieve.system import LeansieveError, digest, first_line

_OPENING = "the statement itself fails: "
_MOST_NAMED = 10


def statement_error(error: str) -> str:
    """The `error` of a row whose statement Lean rejects with this one."""
    return _OPENING + error


def has_broken_statement(row: Row) -> bool:
    return row["outcome"] == "environment" and (row["error"] or "").startswith(_OPENING)


def require_mathlib(outcome: str, error: str | None) -> None:
    """Any other missing import may be one row's own fault."""
    if outcome == "environment" and "'Mathlib'" in (error or ""):
        raise LeansieveError(
            f"Lean cannot check these statements ({first_line(error or '')}). Is --project needed?"
        )


@dataclass
class BrokenStatements:
    _seen: set[str] = field(default_factory=set)
    _new: list[str] = field(default_factory=list)
    _has_old_sums: bool = False

    def add(self, row: Row) -> None:
        statement = row.get("statement") or ""
        if has_broken_statement(row) and digest(statement) not in self._seen:
            self._seen.add(digest(statement))
            names = (goal.name for goal in reversed(goals_of(statement)))
            name = row.get("problem") or next(filter(None, names), row["id"])
            self._new.append(f"{name}: {first_line(row['error']).removeprefix(_OPENING)}")
            self._has_old_sums |= any(big_operators(statement))

    def report(self) -> str | None:
        """Names those that were added since the last report."""
        new, self._new = self._new, []
        if not new:
            return None
        lines = [f"Lean rejects {len(new)} of the statements, so their attempts have no verdict:"]
        lines += [f"  {line}" for line in new[:_MOST_NAMED]]
        if len(new) > _MOST_NAMED:
            lines.append(f"  and {len(new) - _MOST_NAMED} more, whose outcome is `environment`")
        advice = "Mend them, or name the project that they were written for."
        if self._has_old_sums:
            advice += " Write `∑ x ∈ s` for `∑ x in s`; `leansieve migrate` does that."
        return "\n".join([*lines, advice])
