"""Repairs the failed attempts on one theorem, within one budget of time."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from leansieve.gen.migration import Migrator
from leansieve.lean.tactics import BadStatement
from leansieve.lean.verdict import Verdict
from leansieve.search.numbers import seems_false
from leansieve.search.prover import Workbench, search_all
from leansieve.search.repair.faults import (
    enclosing_have,
    failing_place,
    holes_for,
    without_failing_tail,
)
from leansieve.search.repair.goals import GoalCloser
from leansieve.search.searcher import Searcher
from leansieve.syntax.holes import steps_around
from leansieve.syntax.lexer import applied
from leansieve.syntax.problem import Problem
from leansieve.syntax.proof import Proof

# As shares of a theorem's time.
_ONE_CHECK = 0.25
_ONE_GOAL = 0.1
_FROM_THE_STATEMENT = 0.25
_MOST_CHANGES = 12


@dataclass(frozen=True)
class Draft:
    attempt: int
    lean: str
    changes: tuple[str, ...] = ()
    verdict: Verdict | None = None

    def changed(self, lean: str, *changes: str) -> "Draft":
        return Draft(self.attempt, lean, (*self.changes, *changes))


@dataclass
class Mended:
    draft: Draft | None = None
    """A file that passed the strict check. Without changes, it is the prover's own."""
    subgoals: list[str] = field(default_factory=list)
    """Files that each state one goal which stayed open."""
    seconds: float = 0.0


class Mender:
    def __init__(self, bench: Workbench, searcher: Searcher, migrator: Migrator) -> None:
        self._bench, self._searcher, self._migrator = bench, searcher, migrator

    def mend(self, texts: Sequence[str], statement: str) -> Mended:
        """The attempts take turns, a change at a time, so that the one that needs fewest wins."""
        self._statement, self._seconds = statement, self._searcher.options.seconds
        if (problem := Problem.of(statement)) is None:
            return Mended()
        try:
            self._bench.session.load_imports(statement)
            self._migrator.renames_for(statement)
            self._is_doubted = seems_false(self._bench.open(problem, "the theorem").goals[0])
        except BadStatement:
            return Mended()
        # The worker for verdicts imports too, and that is no part of the budget.
        self._bench.check(statement, None)
        self._deadline = time.monotonic() + self._seconds
        closer = GoalCloser(self._searcher, problem, texts)
        drafts = deque(Draft(number, text) for number, text in enumerate(texts))
        found = self._worked_on(drafts, closer) or self._from_the_statement()
        seconds = self._seconds - self._left()
        return Mended(found, [] if found else self._subgoals(problem, closer), seconds)

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _worked_on(self, drafts: deque[Draft], closer: GoalCloser) -> Draft | None:
        """Edits that need no search go before those that do."""
        stuck, seen = deque[Draft](), set[str]()
        while (drafts or stuck) and (
            left := self._left() - _FROM_THE_STATEMENT * self._seconds
        ) > 0:
            if not drafts:
                drafts.extend(filter(None, [self._searched(stuck.popleft(), closer)]))
            elif (draft := drafts.popleft()).lean not in seen and len(
                draft.changes
            ) <= _MOST_CHANGES:
                seen.add(draft.lean)
                verdict = self._bench.check(
                    draft.lean, self._statement, min(left, _ONE_CHECK * self._seconds)
                )
                if verdict.valid:
                    return draft
                if edited := self._edited(draft, verdict):
                    drafts.append(edited)
                elif not self._is_doubted:
                    stuck.append(Draft(draft.attempt, draft.lean, draft.changes, verdict))
        return None

    def _edited(self, draft: Draft, verdict: Verdict) -> Draft | None:
        if verdict.outcome != "error":
            return None
        changes = self._migrator.changes_for(draft.lean, verdict)
        if (lean := applied(draft.lean, changes)) != draft.lean:
            return draft.changed(lean, *dict.fromkeys(
                _described(draft.lean.count("\n", 0, start) + 1, draft.lean[start:end], new)
                for start, end, new in changes
            ))  # fmt: skip
        proof = Proof.of(draft.lean)
        place = proof and failing_place(proof, verdict)
        if proof and place and (cut := without_failing_tail(proof, place)):
            return draft.changed(cut[0], _described(verdict.error_line or 0, cut[1], ""))
        return None

    def _searched(self, draft: Draft, closer: GoalCloser) -> Draft | None:
        proof, verdict = Proof.of(draft.lean), draft.verdict
        if not (proof and verdict and (place := failing_place(proof, verdict))):
            return None
        have = enclosing_have(proof, place)
        for hole in holes_for(proof, verdict, place):
            seconds = min(
                _ONE_GOAL * self._seconds, self._left() - _FROM_THE_STATEMENT * self._seconds
            )
            # Once the `have` itself is the hole, the proof may do without it.
            if seconds <= 0 or (have and hole.start <= have.start):
                break
            if found := closer.steps_for(hole, seconds):
                change = _described(hole.line, hole.old, "\n".join(found[0]))
                return draft.changed(hole.filled(*found), change)
        # The steps after it may not need it.
        failing = next((step for step in steps_around(proof, place)[:1] if step.following), None)
        dropped = have if have and (closer.is_false or not failing) else failing
        if dropped is None:
            return None
        change = _described(draft.lean.count("\n", 0, dropped.start) + 1, proof.text(dropped), "")
        return draft.changed(proof.replaced(*proof.removal(dropped)), change)

    def _from_the_statement(self) -> Draft | None:
        if self._left() <= 0:
            return None
        result, _ = search_all(
            self._statement, "the theorem", self._bench, self._searcher, self._left()
        )
        return (
            Draft(0, result.lean, ("replaced the whole proof with one found by search",))
            if result.lean
            else None
        )

    def _subgoals(self, problem: Problem, closer: GoalCloser) -> list[str]:
        files = (
            f"{problem.context}theorem subgoal_{number} {goal.signature} := by sorry\n{problem.closing}"
            for number, goal in enumerate(closer.open.values(), 1)
        )
        return [text for text in files if self._bench.check(text, None).outcome == "sorry"]


def _described(line: int, old: str, new: str) -> str:
    old, new = (" ".join(text.split()) for text in (old, new))
    action = (
        f"replaced `{old}` with `{new}`"
        if old and new
        else f"dropped `{old}`"
        if old
        else f"added `{new}`"
    )
    return f"line {line}: {action if old or new else 'indented a step'}"
