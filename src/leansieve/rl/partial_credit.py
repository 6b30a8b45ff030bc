"""How far a failed proof got: the share of its goal that its accepted steps disposed of.

Counting accepted lines would pay for padding. Only what is left to prove is measured here, and a
step that does nothing, or that only adds a hypothesis, leaves that as it was.
"""

from leansieve.lean.backends.statement_text import compared_as_text
from leansieve.lean.checker import Checker
from leansieve.records import Json
from leansieve.syntax.files.declarations import mentions_sorry
from leansieve.syntax.tactics.proof import Proof


def progress_of(rows: list[Json], checker: Checker) -> list[float]:
    """From 0 to 1 for each labelled row. It costs two more checks for each failed proof."""
    cuts = [_cut_short(row) for row in rows]
    checked = iter(checker.check([text for pair in cuts for text in pair]))
    return [_share_gone(next(checked), next(checked)) if pair else 0.0 for pair in cuts]


def _cut_short(row: Json) -> tuple[str, ...]:
    """The file before its first step, and before the outermost step that fails."""
    lean, proof = row["lean"], Proof.of(row["lean"])
    if row["outcome"] != "error" or row["error_kind"] in ("syntax", "statement"):
        return ()
    if not (proof and proof.steps) or mentions_sorry(lean):
        return ()
    if not compared_as_text(lean, row["statement"]).valid:
        return ()
    starts = [step.start for step in proof.steps if step.column == proof.steps[0].column]
    begun = [start for start in starts if lean.count("\n", 0, start) < row["error_line"]]
    accepted = lean[: begun[-1]] + "skip\n" if begun else lean
    return lean[: starts[0]] + "skip\n", accepted


def _share_gone(before: Json, after: Json) -> float:
    if after["valid"]:
        return 1.0
    if not all(row["error_kind"] == "unsolved_goals" for row in (before, after)):
        return 0.0
    whole, left = (
        [goal.rpartition("⊢")[2].strip() for goal in row["goals"]] for row in (before, after)
    )
    if after["error_line"] != before["error_line"] or "False" in left:
        return 0.0  # The error is elsewhere, or the claim has only moved into a hypothesis.
    return max(0.0, 1 - sum(map(len, left)) / max(1, sum(map(len, whole))))
