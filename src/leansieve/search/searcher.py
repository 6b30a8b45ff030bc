"""The search for one proof, within its budgets."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from leansieve.gen.retrieval import ProofIndex
from leansieve.lean.worker.tactics import State, TacticSession
from leansieve.recipes.searching import SearchOptions
from leansieve.search.guidance import Guidance
from leansieve.search.hints.borrowed import Borrowing
from leansieve.search.hints.pooling import pooled
from leansieve.search.methods import BestFirst, Mcts
from leansieve.search.numbers import seems_false
from leansieve.search.policy import Policy, Setting
from leansieve.search.rules.policy import BuiltinPolicy
from leansieve.search.tree import Edge, Failure, Node, Tree, script

_MAX_DEPTH = 40
_IF_DOUBTED = 0.15
"""The share of its time that a goal gets if it seems false for some numbers."""

Refusal = tuple[int | None, str]
Confirm = Callable[[list[str]], Refusal | None]
"""Checks a finished proof. If it fails: which of its lines, from 0, and why."""


@dataclass(frozen=True)
class Searcher:
    session: TacticSession
    policy: Policy
    guidance: Guidance
    options: SearchOptions
    hints: tuple[str, ...] = ()
    """For `nlinarith`, from attempts on the theorem in hand."""
    grace: float = 0.0
    """Seconds by which an exact step may overrun the search's time."""


class Search:
    def __init__(self, searcher: Searcher, root: State, context: str) -> None:
        self._searcher, self.tree, self.lean_calls = searcher, Tree(root), 0
        self._setting = Setting(context, searcher.session.declarations, searcher.session.tactics)
        self._deadline = 0.0
        self._is_doubted = self._setting.has_mathlib and seems_false(root.goals[0])
        # If such a theorem is true after all, the numbers are wrong about its subgoals too.
        self._prunes = self._setting.has_mathlib and not self._is_doubted

    def run(
        self, confirm: Confirm, seconds: float, enough: Callable[[], bool] = lambda: False
    ) -> list[str] | None:
        """The lines of a proof that `confirm` accepted. `enough` can end the search early."""
        options, root = self._searcher.options, self.tree.root
        self._deadline = time.monotonic() + seconds * (_IF_DOUBTED if self._is_doubted else 1)
        (root.value,) = self._searcher.guidance.values([root])
        method = (Mcts if options.method == "mcts" else BestFirst)(root, self._expand)
        while not root.dead and self.lean_calls != options.lean_calls:
            if root.proof:
                steps = list(script(root))
                lines = [line for line, _ in steps]
                self.lean_calls += 1
                if (refusal := confirm(lines)) is None:
                    self.tree.is_confirmed = True
                    return lines
                line, error = refusal
                self.tree.refuse(steps[min(max(line or 0, 0), len(steps) - 1)][1], error)
            elif self._left() > 0 and not enough():
                method.advance()
            else:
                break
        return None

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _expand(self, node: Node) -> Edge | None:
        if not node.waiting:
            self._ask_policy(node)
        self._searcher.guidance.screen(node, self._setting.context)
        edge = self._try_best(node) if node.waiting and self._left() > 0 else None
        self.tree.settle(node)
        return edge

    def _ask_policy(self, node: Node) -> None:
        policy = self._searcher.policy
        tried = {edge.tactic for edge in node.edges} | {other.tactic for other in node.failures}
        offered = policy.propose(node, self._setting, self._left())
        offered = pooled(node.state.goals[0], offered, self._searcher.hints)
        fresh = (other for other in reversed(offered) if other.tactic not in tried)
        node.waiting = sorted(fresh, key=lambda other: other.prior)
        node.rounds += 1
        node.spent = node.rounds >= policy.rounds

    def _try_best(self, node: Node) -> Edge | None:
        searcher, candidate = self._searcher, node.waiting.pop()
        left = self._left() + searcher.grace * candidate.is_exact
        seconds = min(searcher.options.tactic_seconds * candidate.patience, left)
        self.lean_calls += 1
        step = searcher.session.run(node.state, candidate.tactic, seconds, apart=True)
        edge: Edge | str
        if step.error is not None or (step.states and len(node.history) >= _MAX_DEPTH):
            edge = step.error or f"the proof would be over {_MAX_DEPTH} steps deep"
        else:
            edge = self.tree.add(node, step.tactic, candidate.prior, step.states)
        if isinstance(edge, str):
            node.failures.append(Failure(candidate.tactic, edge))
            return None
        fresh = [child for child in edge.children if not child.value]
        for child in fresh if self._prunes else ():
            if seems_false(child.state.goals[0]):
                self.tree.give_up(child, "it is false for some numbers")
        for child, value in zip(fresh, searcher.guidance.values(fresh), strict=True):
            child.value = value
        return edge


@contextmanager
def open_policy(options: SearchOptions) -> Iterator[Policy]:
    with ExitStack() as stack:
        policy: Policy
        if options.policy:
            from leansieve.search.sampled import SampledPolicy

            policy = stack.enter_context(closing(SampledPolicy(options)))
        else:
            policy = BuiltinPolicy()
        yield Borrowing(policy, ProofIndex.load(options.index)) if options.index else policy
