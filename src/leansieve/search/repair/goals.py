"""Closes the goals at a hole by search. What it learns serves all attempts on one theorem."""

import time
from collections.abc import Sequence
from dataclasses import replace

from leansieve.gen.retrieval import ProofIndex, solved_steps, solved_theorem
from leansieve.lean.goals import Goal
from leansieve.lean.tactics import BadStatement, State
from leansieve.search.borrowed import Borrowing
from leansieve.search.numbers import seems_false
from leansieve.search.repair.salvage import Salvaging
from leansieve.search.searcher import Search, Searcher
from leansieve.syntax.holes import Hole
from leansieve.syntax.problem import Problem

_MOST_GOALS = 12


class GoalCloser:
    def __init__(self, searcher: Searcher, problem: Problem, siblings: Sequence[str]) -> None:
        found = [
            own for text in siblings for own in (solved_theorem(text, ""), *solved_steps(text, ""))
        ]
        # A sibling failed somewhere, but perhaps not on this goal.
        policy = Borrowing(searcher.policy, ProofIndex.of(filter(None, found)))
        self._searcher, self._problem = replace(searcher, policy=policy), problem
        self._proofs: dict[object, list[str] | None] = {}
        self.open: dict[object, Goal] = {}
        """Goals that seem true, were not closed, and can be stated alone."""
        self.is_false = False
        """Whether the last hole's goal was given up for being false on some numbers."""

    def steps_for(self, hole: Hole, seconds: float) -> tuple[list[str], bool] | None:
        """Steps that close the hole's first goal, and whether other goals are left."""
        session, deadline = self._searcher.session, time.monotonic() + seconds
        self.is_false, source = False, hole.opened()
        try:
            root = session.open(source, source[: hole.proof.theorem.start], seconds)
        except BadStatement:
            return None
        states = session.run(root, "skip", seconds, apart=True).states
        if not states or len(states) > _MOST_GOALS:
            return None
        self.is_false = any(seems_false(state.goals[0]) for state in states)
        lines = None if self.is_false else self._proof_of(states[0], hole.old, deadline)
        if lines is None:
            return None
        lines = [*filter(None, [states[0].rename]), *lines]
        if len(states) == 1:
            return lines, False
        return [("  " if place else "· ") + line for place, line in enumerate(lines)], True

    def _proof_of(self, state: State, failing: str, deadline: float) -> list[str] | None:
        key = tuple(goal.signature for goal in state.goals)
        if key not in self._proofs:
            searcher = replace(self._searcher, policy=Salvaging(self._searcher.policy, failing))
            search = Search(searcher, state, self._problem.context)
            self._proofs[key] = search.run(lambda _: None, deadline - time.monotonic())
            if self._proofs[key] is None and self._reads_back(state):
                self.open[state.goals[0].content] = state.goals[0]
        return self._proofs[key]

    def _reads_back(self, state: State) -> bool:
        """Lean prints no types for numerals and casts, so the text might state something else."""
        goal = state.goals[0]
        binders = goal.signature.removesuffix(f": {' '.join(goal.target.text.split())}")
        claim = f"∀ {binders}, {goal.target.text}" if goal.locals else goal.target.text
        names = " ".join(own.name for own in goal.locals if own.name != "_")
        tactic = f"suffices stated : {claim} from stated {names}"
        return (
            self._searcher.session.run(state, tactic, self._searcher.options.tactic_seconds).error
            is None
        )
