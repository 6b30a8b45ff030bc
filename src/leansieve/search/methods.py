"""The two ways to choose where the next Lean call goes."""

import heapq
import itertools
import math
from collections.abc import Callable

from leansieve.search.tree import Edge, Node

Expand = Callable[[Node], Edge | None]
"""Tries a node's best waiting tactic. None if that gives nothing new."""

_EXPLORATION = 4.0
_MAX_GAIN = 2.0
_ANOTHER_ROUND = 0.2
"""The prior of asking the policy again."""


def _next_prior(node: Node) -> float:
    if node.waiting:
        return node.waiting[-1].prior
    return 0.0 if node.spent else _ANOTHER_ROUND / node.rounds if node.rounds else 1.0


def _mean(node: Node) -> float:
    return 1.0 if node.proof else (node.value + node.reward) / (1 + node.visits)


def _promise(edge: Edge) -> float:
    """The prior, corrected by what the step has shown: its worst goal's value, and goals closed."""
    left = edge.unproved
    gain = min(child.value for child in left) / edge.parent.value
    return edge.prior * min(gain, _MAX_GAIN) * len(edge.children) / len(left)


class Mcts:
    """Selection by PUCT, expansion by one tactic, evaluation of its goals, and backup."""

    def __init__(self, root: Node, expand: Expand) -> None:
        self._root, self._expand = root, expand

    def advance(self) -> None:
        node, path = self._root, []
        while edge := self._select(node):
            # All goals of a step must be proved, so the one that was tried least goes next.
            node = min(edge.unproved, key=lambda child: child.visits)
            path.append((edge, node))
        node.visits += 1
        made = self._expand(node)
        reward = math.prod(map(_mean, made.children)) if made else 0.0
        node.reward += reward
        for edge, through in reversed(path):
            reward *= math.prod(_mean(child) for child in edge.children if child is not through)
            edge.visits += 1
            edge.reward += reward
            edge.parent.visits += 1
            edge.parent.reward += reward

    def _select(self, node: Node) -> Edge | None:
        """None when the best choice is a tactic that has not been tried."""
        bonus = _EXPLORATION * math.sqrt(1 + node.visits)
        prior = _next_prior(node)
        best, best_score = None, _mean(node) + bonus * prior if prior else -1.0
        for edge in node.edges:
            if not edge.dead:
                mean = (math.prod(map(_mean, edge.children)) + edge.reward) / (1 + edge.visits)
                score = mean + bonus * _promise(edge) / (1 + edge.visits)
                if score > best_score:
                    best, best_score = edge, score
        return best


class BestFirst:
    """Always the waiting tactic with the highest product of priors from the root."""

    def __init__(self, root: Node, expand: Expand) -> None:
        self._root, self._expand = root, expand
        self._reach = {root: 1.0}
        self._order = itertools.count()
        self._frontier: list[tuple[float, int, Node]] = []

    def advance(self) -> None:
        node = self._pop()
        if edge := self._expand(node):
            for child in edge.children:
                reach = self._reach[node] * edge.prior * min(child.value / node.value, _MAX_GAIN)
                self._reach[child] = max(self._reach.get(child, 0), reach)
                self._push(child)
        self._push(node)

    def _push(self, node: Node) -> None:
        if prior := _next_prior(node):
            heapq.heappush(self._frontier, (-self._reach[node] * prior, next(self._order), node))

    def _pop(self) -> Node:
        while True:
            # Goals that were set aside are wanted again after a merge or a refused proof.
            for reached in () if self._frontier else self._reach:
                self._push(reached)
            node = heapq.heappop(self._frontier)[2]
            if _next_prior(node) and self._is_wanted(node):
                return node

    def _is_wanted(self, node: Node) -> bool:
        visited, pending = {node}, [node]
        while pending:
            if (current := pending.pop()).proof is None:
                if current is self._root:
                    return True
                above = {edge.parent for edge in current.parents if not edge.dead} - visited
                visited |= above
                pending += above
        return False
