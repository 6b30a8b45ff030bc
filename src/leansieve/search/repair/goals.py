"""Closes the goals at a hole by search. What it learns serves all attempts on one theorem."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from leansieve.gen.retrieval import ProofIndex, solved_steps, solved_theorem
from leansieve.lean.worker.goals import Goal
from leansieve.lean.worker.tactics import BadStatement, State
from leansieve.search.hints.borrowed import Borrowing
from leansieve.search.numbers import seems_false
from leansieve.search.repair.salvage import Salvaging
from leansieve.search.searcher import Search, Searcher
from leansieve.syntax.files.problem import Problem
from leansieve.syntax.tactics.holes import Hole

_MOST_GOALS = 12
_QUICK = ("assumption", "omega", "positivity", "ring1", "linarith", "nlinarith")
_QUICK_SECONDS = 0.3
_WORTH_ANOTHER = 1.5
"""A search starts over, so it needs this many times as long as the one that failed."""


class GoalCloser:
    def __init__(self, searcher: Searcher, problem: Problem, siblings: Sequence[str]) -> None:
        found = [
            solved
            for text in siblings
            for solved in (solved_theorem(text, ""), *solved_steps(text, ""))
        ]
        # A sibling failed somewhere, but perhaps not on this goal.
        policy = Borrowing(searcher.policy, ProofIndex.of(filter(None, found)))
        self._searcher, self._problem = replace(searcher, policy=policy), problem
        self._proofs: dict[object, list[str] | None] = {}
        self._tried_for: dict[object, float] = defaultdict(float)
        self.open: dict[object, Goal] = {}
        """Goals that seem true, were not closed, and can be stated alone."""
        self.is_false = False
        """Whether the last hole's goal was given up for being false on some numbers."""
        self.has_searched = False
        """Whether it got as far as a search for that goal."""

    def steps_for(self, hole: Hole, seconds: float, grace: float) -> tuple[list[str], bool] | None:
        """Steps that close the hole's first goals, and whether other goals are left.

        The search gets `seconds`. The steps before the hole, or an exact step, may use the `grace`.
        """
        session, latest = self._searcher.session, time.monotonic() + seconds + grace
        self.is_false, self.has_searched, source = False, False, hole.opened()
        try:
            root = session.open(source, source[: hole.proof.theorem.start], seconds + grace)
        except BadStatement:
            return None
        deadline = min(time.monotonic() + seconds, latest)
        self._searcher = replace(self._searcher, grace=latest - deadline)
        states = session.run(root, "skip", seconds, apart=True).states
        if not states:
            return None
        self.is_false = any(seems_false(state.goals[0]) for state in states[:_MOST_GOALS])
        if self.is_false:
            return None
        self.has_searched = True
        proofs: list[list[str]] = []
        # Steps that follow the hole may close the other goals.
        for state in states if hole.end == hole.block_end else states[:1]:
            # The cases of one split are often alike.
            lines = next(
                (last for last in proofs[-1:] if self._closes(last, state, deadline)), None
            )
            if not (lines := lines or self._proof_of(state, hole, deadline)):
                break
            proofs.append(lines)
        # At a slower pace, the draft would run out of edits before its goals.
        if len(proofs) * _MOST_GOALS < len(states):
            return None
        named = (
            [*filter(None, [state.rename]), *steps]
            for state, steps in zip(states, proofs, strict=False)
        )
        if len(states) == 1:
            return next(named), False
        bullets = [("  " if n else "· ") + line for block in named for n, line in enumerate(block)]
        return bullets, len(proofs) < len(states)

    def _closes(self, lines: list[str], state: State, deadline: float) -> bool:
        if (seconds := deadline - time.monotonic()) <= 0:
            return False
        step = self._searcher.session.run(state, "\n".join(lines), seconds, apart=True)
        return step.error is None and not step.states

    def _proof_of(self, state: State, hole: Hole, deadline: float) -> list[str] | None:
        key = tuple(goal.signature for goal in state.goals)
        left = deadline - time.monotonic()
        if not self._proofs.get(key) and left > _WORTH_ANOTHER * self._tried_for[key]:
            self._tried_for[key] = left
            searcher = replace(self._searcher, policy=Salvaging(self._searcher.policy, hole))
            search = Search(searcher, state, self._problem.context)
            self._proofs[key] = self._at_once(state, deadline) or search.run(
                lambda _: None, deadline - time.monotonic()
            )
            if self._proofs[key] is None and self._reads_back(state):
                self.open[state.goals[0].content] = state.goals[0]
            else:
                self.open.pop(state.goals[0].content, None)
        return self._proofs.get(key)

    def _at_once(self, state: State, deadline: float) -> list[str] | None:
        """Deep in a proof, the built-in policy would first take all the hypotheses apart."""
        for tactic in () if self._searcher.options.policy else _QUICK:
            due = min(deadline, time.monotonic() + _QUICK_SECONDS)
            if tactic in self._searcher.session.tactics and self._closes([tactic], state, due):
                return [tactic]
        return None

    def _reads_back(self, state: State) -> bool:
        """Lean prints no types for numerals and casts, so the text might state something else."""
        goal = state.goals[0]
        binders = goal.signature.removesuffix(f": {' '.join(goal.target.text.split())}")
        claim = f"∀ {binders}, {goal.target.text}" if goal.locals else goal.target.text
        names = " ".join(local.name for local in goal.locals if local.name != "_")
        tactic = f"suffices stated : {claim} from stated {names}"
        return (
            self._searcher.session.run(state, tactic, self._searcher.options.tactic_seconds).error
            is None
        )
