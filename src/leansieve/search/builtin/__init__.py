"""The policy that needs no model: tactics made from the goal's own parts."""

from leansieve.search.builtin import arithmetic, closing, induction, logic, witnesses
from leansieve.search.builtin.view import Offer, View
from leansieve.search.policy import Setting
from leansieve.search.tree import Candidate, Node

_RULES = (closing.offers, logic.offers, induction.offers, witnesses.offers, arithmetic.offers)


class BuiltinPolicy:
    rounds = 2
    """The second is for a goal whose harmless step failed."""

    def propose(self, node: Node, setting: Setting, seconds: float) -> list[Candidate]:
        view = View(node.state.goals[0], setting.declarations, node.history)
        harmless = logic.harmless_step(view)
        offers: list[Offer] = []
        # A step that loses nothing comes before any choice, so that choices are not made twice.
        if harmless and not node.rounds:
            offers = [*closing.quick(view), (6.0, harmless)]
        elif not node.rounds or any(failure.tactic == harmless for failure in node.failures):
            offers = [offer for rule in _RULES for offer in rule(view)]
        weights: dict[str, float] = {}
        for weight, tactic in offers:
            weights[tactic] = max(weight, weights.get(tactic, 0))
        total = sum(weights.values())
        return [
            Candidate(tactic, weight / total, closing.PATIENCE.get(tactic, 1))
            for tactic, weight in weights.items()
        ]
