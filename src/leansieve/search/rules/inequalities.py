"""`nlinarith`, with hint terms made from the goal, and case splits on signs."""

import re
from collections.abc import Iterator
from itertools import combinations

from leansieve.algebra.factoring import completed_squares, factors
from leansieve.search.numbers import fixed_values
from leansieve.search.view import ORDERS, Offer, View, bracketed, listed, ranked, words_of

_ORDERED = ("Real", "Rat", "Int")
_MOST_HINTS = 9


def offers(view: View) -> Iterator[Offer]:
    roots = [term.text for term in view.goal.terms if term.head == "Real.sqrt"][:4]
    yield from _roots(view, roots)
    bars = [term.text for term in view.goal.terms if term.head == "abs"]
    splits = (f"rcases abs_cases ({text[1:-1]}) with ⟨_, _⟩ | ⟨_, _⟩" for text in bars)
    yield from ranked(1.2, (split for split in splits if split not in view.history), 1)
    if bars and view.is_nonlinear and view.is_untried("sq_abs"):
        rules = ("sq_abs", "abs_nonneg")
        yield (
            1.2,
            "\n".join(f"have := {rule} ({text[1:-1]})" for text in bars[:3] for rule in rules),
        )
    if view.goal.target.sort in (*ORDERS, "Eq", "False", "Ne") and view.is_nonlinear:
        yield from _nlinarith(view, roots)
    if view.is_nonlinear and not view.sorts.isdisjoint(_ORDERED):
        yield from _from_equations(view)


def _roots(view: View, roots: list[str]) -> Iterator[Offer]:
    """Each root becomes a number that is not negative, and whose square is known."""
    if not roots or not view.is_untried("sq_sqrt"):
        return
    steps = []
    for root in roots:
        inside = root.removeprefix("√").removeprefix("Real.sqrt ")
        shown = f"(show (0 : ℝ) ≤ {inside} by first | positivity | nlinarith)"
        steps += [f"have := Real.sq_sqrt {shown}", f"have := Real.sqrt_nonneg {inside}"]
    yield 3.0, "\n".join(steps)
    rewrite = "simp (disch := positivity) only"
    if view.goal.target.sort in ("LE.le", "GE.ge") and "√" in view.goal.target.text:
        squared = "refine le_of_pow_le_pow_left₀ two_ne_zero (by positivity) ?_"
        yield 2.0, f"{squared}\n{listed(rewrite, ['add_sq', 'mul_pow', 'div_pow', 'Real.sq_sqrt'])}"
    if len(roots) > 1 and all(" * " in root for root in roots):
        yield 2.0, listed(rewrite, ["Real.sqrt_mul"])
    if view.goal.target.text.startswith("√") and view.goal.target.sort == "Eq":
        yield 1.5, "rw [Real.sqrt_eq_iff_mul_self_eq_of_pos (by positivity)]"
    for lemma in ("Real.sqrt_le_sqrt", "Real.le_sqrt_of_sq_le", "Real.sqrt_le_iff.mpr"):
        yield 0.6 * (view.goal.target.sort in ORDERS), f"apply {lemma}"


def _nlinarith(view: View, roots: list[str]) -> Iterator[Offer]:
    used = words_of(view.claims)
    by_sort = {
        sort: [
            local.name for local in view.variables if local.type.sort == sort and local.name in used
        ][:5]
        for sort in _ORDERED
    }
    sort = max(by_sort, key=lambda sort: len(by_sort[sort]))
    names, prefix = by_sort[sort], "" if view.goal.target.sort != "Ne" else "intro _\n"
    atoms = [*names, *roots * (sort == "Real")]
    pairs = list(combinations(atoms, 2))
    differences = [f"{a} - {b}" for a, b in pairs]
    products = [f"{a} * {b}" for a, b in combinations(names[:3], 2)]
    families = [
        completed_squares(view.goal.target.text, names) if view.goal.target.sort in ORDERS else [],
        [*differences, *(f"{a} + {b}" for a, b in pairs)] if len(atoms) < 4 else differences,
        [*(f"{a} - 1" for a in atoms), *differences],
        [*(f"{a} - {b}" for a, b in combinations(products, 2)), *differences],
        [f"{a} {sign} {number}" for number in view.numerals[:2] for a in atoms for sign in "-+"],
    ]
    hints = [[f"sq_nonneg ({root})" for root in family[:_MOST_HINTS]] for family in families]
    # nlinarith multiplies facts only in pairs, so a cubic needs these.
    signed = [
        f"mul_nonneg (by positivity : 0 ≤ {name}) (sq_nonneg ({root}))"
        for name in names[:3]
        for root in differences[:3]
    ]
    hints.insert(3, [*signed, *hints[1][:3]] if signed and view.facts else [])
    calls = [listed("nlinarith", hint_list) for hint_list in ([], *filter(None, hints))]
    yield from ranked(2.0 if view.goal.target.sort != "Eq" else 1.0, (prefix + c for c in calls))


def _from_equations(view: View) -> Iterator[Offer]:
    """Guesses what the hypotheses fix, by their factors and on numbers. Lean then has to prove it."""
    equations = [fact for fact in view.facts if fact.type.sort == "Eq"]
    for fact in equations[:4] if view.is_untried("= 0 ∨") else ():
        if len(parts := factors(fact.type.text)) > 1:
            claim = " ∨ ".join(f"{part} = 0" for part in parts)
            yield 1.2, f"obtain {' | '.join('_' * len(parts))} : {claim} := by grind"
    if not equations or view.damping("suffices") < 0.2:
        return
    for name, value in fixed_values(view.goal):
        claim = f"{name} = {value}"
        if claim != view.goal.target.text:
            closer = "subst this\n  first | grind | (norm_num at *; done) | nlinarith"
            yield 1.0, f"suffices {claim} by\n  {closer}"
            yield 0.4, f"refine (fun ({view.fresh('h')} : {claim}) => ?_) ?_"
        elif re.fullmatch(r"[-\d /]+", value):
            hints = [f"sq_nonneg ({name} {sign} {bracketed(value)})" for sign in "-+"]
            yield 1.5, f"apply le_antisymm <;> {listed('nlinarith', hints)}"
