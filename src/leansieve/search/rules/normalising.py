"""Mathlib's closing tactics, and the steps that bring a goal within their reach."""

import re
from collections.abc import Iterator

from leansieve.algebra.formulas import printed_formula, spelled
from leansieve.search.view import FIELDS, ORDERS, Offer, View, listed, ranked

_UNFOLDED = {
    "MOD": ("Nat.ModEq", "Int.ModEq"),
    "Even": ("Nat.even_iff", "Int.even_iff"),
    "Odd": ("Nat.odd_iff", "Int.odd_iff"),
    "Set.I": ("Set.mem_Icc", "Set.mem_Ioo", "Set.mem_Ico", "Set.mem_Ioc"),
    "{": ("Set.mem_setOf_eq",),
    "Bounds": ("mem_lowerBounds", "mem_upperBounds"),
    "∈ Finset": ("Finset.mem_range", "Finset.mem_Icc", "Finset.mem_filter"),
}
_RECURSIONS = {
    "∑": ("Finset.sum_range_succ", "Finset.sum_Icc_succ_top"),
    "∏": ("Finset.prod_range_succ", "Finset.prod_Icc_succ_top"),
    "!": ("Nat.factorial_succ",),
    "factorial": ("Nat.factorial_succ",),
    "choose": ("Nat.choose",),
}


def offers(view: View) -> Iterator[Offer]:
    yield from _closing(view)
    yield from _rewriting(view)
    yield from _denominators(view)
    yield from _casts(view)
    if "Complex" in view.sorts and re.search(r"\bI\b|normSq|‖", view.claims):
        yield 2.5, "have := Complex.I_sq\ngrind"
        parts = "simp_all [Complex.ext_iff, Complex.normSq_apply, pow_succ]"
        yield 1.5 * view.damping("ext_iff"), parts


def _closing(view: View) -> Iterator[Offer]:
    target, again = view.goal.target, view.damping("norm_num")
    yield 2.0 * again, "norm_num"
    yield 0.8 * again, "norm_num at *"
    yield 0.4 * again, "norm_num [*]"
    yield 0.3, "aesop"
    if target.sort in (*ORDERS, "Eq", "False"):
        yield 2.0, "linarith"
    if target.sort in (*ORDERS, "Ne"):
        yield 1.0, "positivity"
    if target.sort in ORDERS:
        yield 0.4 * view.damping("gcongr"), "gcongr"
        yield 0.2, "bound"
    if target.sort == "Eq":
        yield 1.0, "ring1"
    if target.sort in ("IsLeast", "IsGreatest"):
        yield 4.0, "constructor"
    if target.sort in (*ORDERS, "Or", "Not", "Ne", "Exists", "Dvd.dvd"):
        yield 0.4 * view.damping("by_contra"), f"by_contra! {view.fresh('h')}"


def _rewriting(view: View) -> Iterator[Offer]:
    if lemmas := [name for sign in _UNFOLDED if sign in view.claims for name in _UNFOLDED[sign]]:
        yield 4.0 * view.damping(lemmas[0]), listed("simp only", lemmas) + " at *"
    steps = [name for sign in _RECURSIONS if sign in view.claims for name in _RECURSIONS[sign]]
    if steps:
        yield 1.5 * view.damping("_succ"), listed("norm_num", steps) + " at *"
    if view.history and "induction" in view.history[-1]:
        steps += ["pow_succ"] * (" ^ (" in view.claims)
        known = [fact.name for fact in view.facts if fact.type.result == "Eq"]
        yield from ranked(3.0, (listed("simp only", [*steps, *more]) for more in (known, [])))
        yield 1.0, listed("simp (disch := omega) only", [*steps, *known])
    if view.is_nonlinear:
        yield 0.6 * view.damping("ring_nf"), "ring_nf at *"
        if view.numbers:
            yield 1.5, "ring_nf at *\nomega"


def _denominators(view: View) -> Iterator[Offer]:
    if view.sorts.isdisjoint(FIELDS):
        return
    again = view.damping("field_simp")
    if re.search(r" / |⁻¹", view.goal.target.text):
        yield 2.5 * again, "field_simp"
    facts = [fact.name for fact in view.facts if re.search(r" / |⁻¹", fact.type.text)]
    if facts:
        yield 1.5 * again, f"field_simp at {' '.join(facts)}"
    quotients = (printed_formula(term.text) for term in view.goal.terms if term.head == "HDiv.hDiv")
    denominators = (spelled(parts[1]) for head, parts in quotients if head == "/")
    below = [text for text in denominators if not text.isdigit()]
    for sign, weight in (("0 < {}", 0.8), ("{} ≠ 0", 0.6)):
        claims = [sign.format(part) for part in dict.fromkeys(below)][:6]
        if fresh := [claim for claim in claims if claim not in view.claims]:
            shown = "by first | positivity | nlinarith | grind"
            steps = [f"have : {claim} := {shown}" for claim in fresh]
            yield weight * again, "\n".join([*steps, "field_simp at *"])


def _casts(view: View) -> Iterator[Offer]:
    again = view.damping("_cast", "zify", "qify")
    if "↑" in view.claims:
        yield 1.0 * again, "norm_cast at *"
        yield 0.6 * again, "push_cast at *"
        yield 0.4 * again, "qify at *"
        yield 0.8, "rify at *\nlinarith"
    elif "Nat" in view.sorts and view.is_nonlinear:
        yield 0.3 * again, "zify at *"
