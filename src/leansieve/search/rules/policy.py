"""The policy that needs no model: tactics made from the goal's own parts."""

import re
from collections.abc import Iterator
from dataclasses import replace

from leansieve.search.policy import Setting
from leansieve.search.rules import (
    arithmetic,
    closing,
    finite,
    functions,
    induction,
    inequalities,
    logic,
    normalising,
    special_functions,
    witnesses,
)
from leansieve.search.squares import steps as squares
from leansieve.search.tree import Candidate, Node, patience_for
from leansieve.search.view import Offer, View

_RULES = (closing, logic, induction, witnesses, arithmetic)
_MATHLIB_RULES = (normalising, inequalities, finite, functions, special_functions)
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
            offers = [offer for rules in _RULES for offer in rules.offers(view)]
            if setting.has_mathlib:
                exact = _available(squares.offers(view, seconds), setting)
                more = (offer for rules in _MATHLIB_RULES for offer in rules.offers(view))
                offers = [*_for_mathlib(offers), *_available(more, setting)]
        weights: dict[str, float] = {}
        for weight, tactic in offers:
            weights[tactic] = max(weight, weights.get(tactic, 0))
        found = [
            Candidate(tactic, prior, patience_for(tactic)) for tactic, prior in weights.items()
        ]
        found += [
            Candidate(steps, prior, _PATIENCE_IF_EXACT, is_exact=True) for prior, steps in exact
        ]
        total = sum(candidate.prior for candidate in found)
        return [
            replace(candidate, prior=candidate.prior / total)
            for candidate in found
            if candidate.prior
        ]


def _for_mathlib(offers: list[Offer]) -> list[Offer]:
    # Indexing Mathlib takes most of a theorem's time, and `nlinarith` does what these squares do.
    return [
        offer for offer in offers if not re.match(r"exact\?|have := (Int.sq|Nat.mul)", offer[1])
    ]


def _available(offers: Iterator[Offer], setting: Setting) -> list[Offer]:
    return [
        offer for offer in offers if setting.tactics.issuperset(_FROM_MATHLIB.findall(offer[1]))
    ]
