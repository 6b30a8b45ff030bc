"""What steers a search: a value for each goal, and a verifier's opinion of each step."""

import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from leansieve.recipes.searching import SearchOptions
from leansieve.scoring.rows import load_scorer
from leansieve.search.tree import Candidate, Node

if TYPE_CHECKING:
    from leansieve.model.scorer import Prediction, Scorer

_BATCH = 12
_PRUNE_BELOW = 0.01
_LEAST_VALUE = 1e-6
_DOUBT = 0.25
"""The share of its prior that a step keeps, however little the verifier thinks of it."""


def goal_text(node: Node) -> str:
    """What a value model reads, in training and in search."""
    return "".join(f"example {goal.signature}\n" for goal in node.state.goals)


def goal_opening(context: str, node: Node) -> str:
    """A node's first goal as a file of its own, through `:= by`."""
    return f"{context}example {node.state.goals[0].signature} := by"


def indented(tactic: str) -> str:
    return "".join(f"\n  {line}" for line in tactic.split("\n")) + "\n"


def heuristic_value(node: Node) -> float:
    """Shorter targets are likelier to be proved, and so are fewer."""
    return math.prod(0.5 / (1 + len(goal.target.text) / 120) for goal in node.state.goals)


class Guidance:
    """Shared by the threads of a job."""

    def __init__(self, options: SearchOptions) -> None:
        self._verifier = load_scorer(options.model) if options.model else None
        self._value = load_scorer(options.value) if options.value else None
        self._lock = threading.Lock()

    def _score(self, scorer: "Scorer", texts: list[str]) -> list["Prediction"]:
        with self._lock:
            return scorer.score(texts)

    def values(self, nodes: Sequence[Node]) -> list[float]:
        if self._value is None or not nodes:
            return [heuristic_value(node) for node in nodes]
        predictions = self._score(self._value, list(map(goal_text, nodes)))
        return [max(prediction.p_valid, _LEAST_VALUE) for prediction in predictions]

    def screen(self, node: Node, context: str) -> None:
        """Has the verifier read the next waiting steps; most never come up, and cost nothing."""
        while self._verifier and node.waiting and not node.waiting[-1].scored:
            batch = [step for step in node.waiting if not step.scored][-_BATCH:]
            texts = [goal_opening(context, node) + indented(step.tactic) for step in batch]
            for step, prediction in zip(batch, self._score(self._verifier, texts), strict=True):
                _reweigh(step, prediction)
            node.waiting = sorted((c for c in node.waiting if c.prior), key=lambda c: c.prior)


def _reweigh(candidate: Candidate, prediction: "Prediction") -> None:
    """Without a line head, a verifier can only favour steps that finish the proof."""
    compiles = prediction.p_valid if prediction.p_partial is None else prediction.p_partial
    hopeless = prediction.p_partial is not None and compiles < _PRUNE_BELOW
    candidate.prior *= 0 if hopeless else 2 * (_DOUBT + (1 - _DOUBT) * compiles)
    candidate.scored = True
