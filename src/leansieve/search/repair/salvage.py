"""A policy that makes use of the failing step, whose terms are often right in all but their form."""

import re
from collections.abc import Iterator

from leansieve.search.hints.borrowed import hints_in, with_offers
from leansieve.search.policy import Policy, Setting
from leansieve.search.tree import Candidate, Node
from leansieve.search.view import Offer, listed
from leansieve.syntax.tactics.holes import Hole
from leansieve.text.lexer import without_comments

_SHARE = 0.4
"""The failing step's material gets this share of the priors."""
_TERM = re.compile(r"(?:exact(?:_mod_cast)?|apply|simpa\b.*?\busing)\s+(?!by\b)(.+?)\s*(?:<;>.*)?")


class Salvaging:
    def __init__(self, policy: Policy, hole: Hole) -> None:
        self._policy, self.rounds = policy, policy.rounds
        self._failing = " ".join(without_comments(hole.old).split())

    def propose(self, node: Node, setting: Setting, seconds: float) -> list[Candidate]:
        proposed = self._policy.propose(node, setting, seconds)
        return with_offers(
            proposed, [] if node.rounds else list(self._offers(node, proposed)), _SHARE
        )

    def _offers(self, node: Node, proposed: list[Candidate]) -> Iterator[Offer]:
        if not node.history and (term := _TERM.fullmatch(self._failing)):
            yield 2.0, f"have := {term[1]}"
            yield 1.0, f"simpa using {term[1]}"
            yield 1.0, f"apply {term[1]}"
            # The right lemma, given the wrong arguments.
            yield 1.5, f"apply {term[1].split()[0].lstrip('(')} <;> try assumption"
            yield 1.0, f"convert {term[1]} using 2"
        goal = node.state.goals[0]
        if hints := hints_in(self._failing, goal):
            offered = [other.tactic for other in proposed if other.tactic.startswith("nlinarith")]
            for rank, tactic in enumerate(offered[:3]):
                merged = listed("nlinarith", list(dict.fromkeys([*hints, *hints_in(tactic, goal)])))
                if merged not in (*offered, self._failing):
                    yield 1 / (1 + rank), merged
