"""Repairs the failed attempts on one theorem, within one budget of time."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from leansieve.gen.migration.job import Migrator
from leansieve.lean.verdict import Verdict
from leansieve.lean.worker.tactics import BadStatement
from leansieve.search.hints.borrowed import hint_lists
from leansieve.search.numbers import seems_false
from leansieve.search.prover import Workbench, search_all
from leansieve.search.repair.faults import Failure, around_failing_tail, enclosing_have, holes_for
from leansieve.search.repair.goals import GoalCloser
from leansieve.search.searcher import Searcher
from leansieve.syntax.files.problem import Problem
from leansieve.text.lexer import Change, applied, without_comments

# As shares of a theorem's time.
_ONE_CHECK = 0.25
_ONE_GOAL = 0.05
_ONE_GOAL_AGAIN = 0.15
_FROM_THE_STATEMENT = 0.25
_LAST_CHECK = 0.05
"""Checks may take this much from the last search, rather than lose a finished repair."""
_MOST_EDITS = 20


@dataclass(frozen=True)
class Draft:
    attempt: int
    lean: str
    changes: tuple[str, ...] = ()
    edits: int = 0
    """One of them may change many lines, as renaming a lemma does."""
    verdict: Verdict | None = None
    setbacks: int = 0
    """The searches that have failed on the way here."""
    was_searched: bool = False
    """Whether the last of them was on its present failure."""

    @cached_property
    def failure(self) -> Failure | None:
        return Failure.of(self.lean, self.verdict) if self.verdict else None

    def changed(self, lean: str, *changes: str) -> "Draft":
        made = (*self.changes, *changes)
        return Draft(self.attempt, lean, made, self.edits + 1, setbacks=self.setbacks)

    def edited(self, changes: Sequence[Change]) -> "Draft":
        return self.changed(applied(self.lean, changes), *dict.fromkeys(
            _described(self.lean.count("\n", 0, start) + 1, self.lean[start:end], new)
            for start, end, new in changes
        ))  # fmt: skip


@dataclass
class Mended:
    draft: Draft | None = None
    """A file that passed the strict check. Without changes, it is the prover's own."""
    subgoals: list[str] = field(default_factory=list)
    """Files that each state one goal which stayed open."""
    seconds: float = 0.0
    has_claim: bool = True
    """False if Lean cannot state the theorem, so that there was nothing to work on."""


class Mender:
    def __init__(self, bench: Workbench, searcher: Searcher, migrator: Migrator) -> None:
        self._bench, self._searcher, self._migrator = bench, searcher, migrator

    def mend(self, texts: Sequence[str], statement: str, too_slow: Sequence[str] = ()) -> Mended:
        """The attempts take turns, a change at a time, so that the one that needs fewest wins.

        Those that are `too_slow` have no failing step to work on, and only lend their hints.
        """
        self._statement, self._seconds = statement, self._searcher.options.seconds
        if (problem := Problem.of(statement)) is None:
            return Mended(has_claim=False)
        try:
            self._bench.session.load_imports(statement)
            self._migrator.renames_for(statement)  # This takes seconds, so the clock waits.
            self._is_doubted = seems_false(self._bench.open(problem, "the theorem").goals[0])
        except BadStatement:
            return Mended(has_claim=False)
        self._bench.warm_up(statement, texts)
        lists = (
            hint_list
            for text in (*texts, *too_slow)
            for hint_list in hint_lists(without_comments(text))
        )
        searcher = replace(self._searcher, hints=tuple(dict.fromkeys(chain.from_iterable(lists))))
        closer = GoalCloser(searcher, problem, texts)
        self._deadline, self._overrun = time.monotonic() + self._seconds, 0.0
        drafts = deque(Draft(number, text) for number, text in enumerate(texts))
        found = self._worked_on(drafts, closer) or self._from_the_statement(searcher)
        seconds = self._seconds - self._left()
        return Mended(found, [] if found else self._subgoals(problem, closer), seconds)

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _allowed(self, share: float, kept: float = _FROM_THE_STATEMENT) -> float:
        return min(share * self._seconds, self._left() - kept * self._seconds - self._overrun)

    def _for_a_check(self) -> float:
        return self._allowed(_ONE_CHECK, _FROM_THE_STATEMENT - _LAST_CHECK)

    def _worked_on(self, drafts: deque[Draft], closer: GoalCloser) -> Draft | None:
        """Edits that need no search go first, and then the draft that has had the fewest setbacks."""
        stuck, seen = list[Draft](), set[str]()
        while (self._for_a_check() > 0) if drafts else (stuck and self._allowed(1) > 0):
            if not drafts:
                stuck.remove(draft := min(stuck, key=lambda draft: draft.setbacks))
                for later in self._searched(draft, closer):
                    (stuck if later.was_searched else drafts).append(later)
            elif (draft := drafts.popleft()).lean not in seen and draft.edits <= _MOST_EDITS:
                seen.add(draft.lean)
                if (verdict := self._verdict_on(draft)).valid:
                    return draft
                if migrated := self._migrated(draft, verdict):
                    drafts.append(migrated)
                elif failure := (draft := replace(draft, verdict=verdict)).failure:
                    if changes := list(around_failing_tail(failure)):
                        drafts.extend(draft.edited([change]) for change in changes)
                    elif not self._is_doubted:
                        stuck.append(draft)
        return None

    def _verdict_on(self, draft: Draft) -> Verdict:
        due = time.monotonic() + (seconds := self._for_a_check())
        verdict = self._bench.check(draft.lean, self._statement, seconds)
        # A worker that had to be killed imports again, and the next check may do the same.
        self._overrun = max(self._overrun, time.monotonic() - due)
        return verdict

    def _migrated(self, draft: Draft, verdict: Verdict) -> Draft | None:
        if verdict.outcome != "error":
            return None
        edited = draft.edited(self._migrator.changes_for(draft.lean, verdict))
        return edited if edited.lean != draft.lean else None

    def _searched(self, draft: Draft, closer: GoalCloser) -> Iterator[Draft]:
        """Most goals give way at once or never, so a longer search waits for its turn."""
        if draft.failure is None:
            return
        proof, place, _ = draft.failure
        have, is_hopeless = enclosing_have(proof, place), True
        for hole in holes_for(draft.failure):
            seconds = self._allowed(_ONE_GOAL_AGAIN if draft.was_searched else _ONE_GOAL)
            # Once the `have` itself is the hole, the proof may do without it.
            if seconds <= 0 or (have and hole.start <= have.start):
                break
            found = closer.steps_for(hole, seconds, self._allowed(_ONE_CHECK) - seconds)
            # After `<;>`, a hole has several goals, and we see only the first.
            if found and (filled := hole.filled(*found)) != draft.lean:
                change = _described(hole.line, hole.old, hole.new(found[0]))
                yield draft.changed(filled, change)
                return
            is_hopeless &= closer.is_false
            if draft.was_searched and closer.has_searched:
                return
        if draft.was_searched:
            return
        draft = replace(draft, setbacks=draft.setbacks + 1)
        if not is_hopeless:
            yield replace(draft, setbacks=draft.setbacks + 1, was_searched=True)
        # The steps after it may not need it. Without a bullet, they would only get its goal.
        innermost = filter(proof.is_tactic_step, proof.steps_around(place)[:1])
        failing = next((step for step in innermost if step.following), None)
        if dropped := have if have and (closer.is_false or not failing) else failing:
            line = draft.lean.count("\n", 0, dropped.start) + 1
            change = _described(line, proof.text(dropped), "")
            yield draft.changed(proof.replaced(*proof.removal(dropped)), change)

    def _from_the_statement(self, searcher: Searcher) -> Draft | None:
        if self._left() <= 0:
            return None
        result, _ = search_all(self._statement, "the theorem", self._bench, searcher, self._left())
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
    old = without_comments(old)  # On one line, a comment would seem to hide the code after it.
    if old.strip():  # Dropping a block's last step also takes the line break before it.
        line += old.count("\n", 0, len(old) - len(old.lstrip()))
    old, new = (" ".join(text.split()) for text in (old, new))
    action = (
        f"replaced `{old}` with `{new}`"
        if old and new
        else f"dropped `{old}`"
        if old
        else f"added `{new}`"
    )
    return f"line {line}: {action if old or new else 'indented a step'}"
