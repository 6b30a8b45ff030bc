"""A policy that adds the steps which closed similar goals, renamed to fit."""

import re
from collections.abc import Iterable, Iterator

from leansieve.gen.retrieval import ProofIndex, Sequent, fitted, spelled
from leansieve.lean.worker.goals import Goal
from leansieve.search.policy import Policy, Setting
from leansieve.search.tree import Candidate, Node, patience_for
from leansieve.search.view import Offer, listed, words_of
from leansieve.text.brackets import items_in
from leansieve.text.lexer import code_tokens

_LOCAL = re.compile(r"[a-z]\W?|h\w{0,4}|this")
"""Variables and hypotheses are usually spelled so."""
_NEIGHBOURS = 6
_LEAST_SIMILARITY = 0.3
_SHARE = 0.5
"""Borrowed steps get at most this share of the priors, when the goals are all but the same."""


class Borrowing:
    def __init__(self, policy: Policy, index: ProofIndex) -> None:
        self._policy, self._index, self.rounds = policy, index, policy.rounds

    def propose(self, node: Node, setting: Setting, seconds: float) -> list[Candidate]:
        proposed = self._policy.propose(node, setting, seconds)
        weights: dict[str, float] = {}
        for weight, tactic in self._offers(node) if not node.rounds else ():
            weights.setdefault(tactic, weight)
        for candidate in proposed:
            weights.pop(candidate.tactic, None)
        offers = [(weight, tactic) for tactic, weight in weights.items()]
        return with_offers(proposed, offers, _SHARE * max(weights.values(), default=0))

    def _offers(self, node: Node) -> Iterator[Offer]:
        goal = node.state.goals[0]
        wanted = _sequent(goal)
        for rank, (similarity, solved) in enumerate(self._index.nearest(wanted, _NEIGHBOURS)):
            if similarity < _LEAST_SIMILARITY:
                return
            steps, weight = fitted(solved, wanted), similarity / (1 + rank / 3)
            # Later on, the goal no longer has the shape that a whole proof's first steps expect.
            if not node.history:
                yield weight, steps
            if hints := hints_in(steps, goal):
                yield weight, listed("nlinarith", hints)


def with_offers(proposed: list[Candidate], offers: list[Offer], share: float) -> list[Candidate]:
    """The offers, if there are any, get this share of the priors."""
    for candidate in proposed if offers else ():
        candidate.prior *= 1 - share
    total = sum(weight for weight, _ in offers)
    return proposed + [
        Candidate(tactic, share * weight / total, patience_for(tactic)) for weight, tactic in offers
    ]


def _sequent(goal: Goal) -> Sequent:
    known = tuple((local.name, spelled(code_tokens(local.type.text))) for local in goal.locals)
    return Sequent(known, spelled(code_tokens(goal.target.text)))


def hint_lists(steps: str) -> Iterator[list[str]]:
    """Those of each `linarith` and `nlinarith`, the last first."""
    words = list(code_tokens(steps)) if "linarith" in steps else []
    for at in reversed(range(1, len(words))):
        if words[at].text == "[" and words[at - 1].text in ("linarith", "nlinarith"):
            parts = items_in(words, at)
            yield [" ".join(steps[part[0].start : part[-1].end].split()) for part in parts]


def hints_in(steps: str, goal: Goal) -> list[str]:
    """Those of the last `linarith` or `nlinarith` that fit the goal."""
    return fitting(next(hint_lists(steps), []), goal)


def fitting(hints: Iterable[str], goal: Goal) -> list[str]:
    """Those that cite no local which this goal lacks."""
    names = {local.name for local in goal.locals}
    return [
        hint
        for hint in hints
        if all(word in names or not _LOCAL.fullmatch(word) for word in words_of(hint))
    ]
