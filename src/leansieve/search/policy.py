"""What proposes tactics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from leansieve.lean.worker.goals import Declared
from leansieve.search.tree import Candidate, Node


@dataclass(frozen=True)
class Setting:
    """The file around a goal."""

    context: str
    declarations: Sequence[Declared]
    tactics: frozenset[str] = frozenset()
    """The words that begin a tactic here."""

    @property
    def has_mathlib(self) -> bool:
        return "norm_num" in self.tactics


class Policy(Protocol):
    rounds: int
    """How often one goal is worth asking about."""

    def propose(self, node: Node, setting: Setting, seconds: float) -> list[Candidate]:
        """Tactics for the node's first goal, with priors that sum to at most 1."""
