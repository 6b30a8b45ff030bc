"""The policy that needs no model: tactics made from the goal's own parts."""

import re
from collections.abc import Iterator
from dataclasses import replace

from leansieve.search import mathlib
from leansieve.search.builtin import arithmetic, closing, induction, logic, witnesses
from leansieve.search.builtin.view import Offer, View
from leansieve.search.policy import Setting
from leansieve.search.tree import Candidate, Node

_RULES = (closing.offers, logic.offers, induction.offers, witnesses.offers, arithmetic.offers)
_PATIENCE = {"interval_cases": 2.5, "nlinarith [": 2.0, "exact?": 4.0, "have period ": 4.0}
"""The first call of `exact?` in a worker indexes the library."""
_PATIENCE_IF_EXACT = 4.0
_FROM_MATHLIB = re.compile(
    r"\b(aesop|bound|by_contra!|field_simp|gcongr|interval_cases|linear_combination|n?linarith|norm_num|positivity"
    r"|[qrz]ify|ring1|ring_nf)(?![\w.])"
)


class BuiltinPolicy:
    rounds = 2
    """The second is for a goal whose harmless step failed."""

    def propose(self, node: Node, setting: Setting, seconds: float) -> list[Candidate]:
        view = View(node.state.goals[0], setting.declarations, node.history)
        harmless = logic.harmless_step(view)
        offers: list[Offer] = []
        exact: list[Offer] = []
        # A step that loses nothing comes before any choice, so that choices are not made twice.
        if harmless and not node.rounds:
            offers = [*closing.quick(view), (6.0, harmless)]
            # `grind` takes such steps itself, and on Mathlib each failure costs half a second.
            if setting.has_mathlib and logic.follows_harmless_step(view):
                offers = [(6.0, harmless)]
        elif not node.rounds or any(failure.tactic == harmless for failure in node.failures):
            offers = [offer for rule in _RULES for offer in rule(view)]
            if setting.has_mathlib:
                exact = _available(_sums_of_squares(view, seconds), setting)
                offers = [*_for_mathlib(offers), *_available(mathlib.offers(view), setting)]
        weights: dict[str, float] = {}
        for weight, tactic in offers:
            weights[tactic] = max(weight, weights.get(tactic, 0))
        found = [Candidate(tactic, own, patience_for(tactic)) for tactic, own in weights.items()]
        found += [Candidate(steps, own, _PATIENCE_IF_EXACT, is_exact=True) for own, steps in exact]
        total = sum(own.prior for own in found)
        return [replace(own, prior=own.prior / total) for own in found if own.prior]


def patience_for(tactic: str) -> float:
    return max((times for sign, times in _PATIENCE.items() if sign in tactic), default=1.0)


def _for_mathlib(offers: list[Offer]) -> list[Offer]:
    # Indexing Mathlib takes most of a theorem's time, and `nlinarith` does what these squares do.
    return [own for own in offers if not re.match(r"exact\?|have := (Int.sq|Nat.mul)", own[1])]


def _sums_of_squares(view: View, seconds: float) -> Iterator[Offer]:
    if view.is_nonlinear:
        from leansieve.search.squares import steps  # sympy is slow to import.

        yield from steps.offers(view, seconds)


def _available(offers: Iterator[Offer], setting: Setting) -> list[Offer]:
    return [own for own in offers if setting.tactics.issuperset(_FROM_MATHLIB.findall(own[1]))]
