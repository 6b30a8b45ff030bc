"""What linear arithmetic cannot do alone: residues, finite ranges and products."""

import re
from collections.abc import Iterator
from itertools import combinations

from leansieve.search.rules.terms import choices
from leansieve.search.view import ORDERS, Offer, View, bracketed, ranked, words_of

_MAX_RESIDUES = 12
_MAX_ASSIGNMENTS = 20_000
_MAX_PEELED = 130


def offers(view: View) -> Iterator[Offer]:
    if view.numbers:
        yield from _residues(view)
        yield from _ranges(view)
        yield from _products(view)


def _residues(view: View) -> Iterator[Offer]:
    quotient, again = view.fresh("q"), view.damping("∃")
    for fact in view.facts:
        if known := re.fullmatch(r"(\w+) % (\d+) = (\d+)", fact.type.text):
            name, modulus, rest = known.groups()
            claim = f"∃ {quotient}, {name} = {modulus} * {quotient} + {rest}"
            yield 1.0, f"obtain ⟨{quotient}, rfl⟩ : {claim} := ⟨{name} / {modulus}, by omega⟩"
    moduli = re.findall(r"% (\d+)|(\d+) ∣", view.claims)
    factors = re.findall(r"(\d+) \*", view.goal.claim) if view.goal.witnesses else []
    steps = []
    for modulus in map(int, [*map("".join, moduli), *factors]):
        for var in view.numbers[::-1] if 2 <= modulus <= _MAX_RESIDUES else ():
            cases = (f"{var.name} = {modulus} * {quotient} + {rest}" for rest in range(modulus))
            steps.append(
                f"obtain ⟨{quotient}, {' | '.join(['rfl'] * modulus)}⟩ : "
                f"∃ {quotient}, {' ∨ '.join(cases)} := ⟨{var.name} / {modulus}, by omega⟩"
            )
    yield from ranked(0.8 * again, steps, 6)


def _ranges(view: View) -> Iterator[Offer]:
    if not view.is_nonlinear and not view.calls and view.goal.target.unfolded != "Exists":
        return
    for var in view.numbers:
        if var.type.sort == "Int":
            cast = f"Int.eq_ofNat_of_zero_le (a := {var.name}) (by omega)"
            yield 0.25, f"obtain ⟨{var.name}, rfl⟩ := {cast}"
    naturals = [var.name for var in view.numbers if var.type.sort == "Nat"]
    mentioned = "\n".join(fact.type.text for fact in view.facts)
    bounds = sorted({int(text) + 1 for text in re.findall(r"\b[1-9]\d{0,4}\b", mentioned)} - {2})
    if len(naturals) == len(view.variables):
        small = [bound for bound in bounds if bound ** len(naturals) <= _MAX_ASSIGNMENTS]
        yield from ranked(0.7, (_enumeration(view, naturals, limit) for limit in small[::-1]), 3)
    peeled = (
        f"have {view.fresh('bound')} : {name} < {bound} := by omega\n"
        f"iterate {bound} (rcases {name} with _ | {name}; grind)\nomega"
        for bound in [limit for limit in bounds if limit <= _MAX_PEELED][::-1][:2]
        for name in naturals
    )
    yield from ranked(0.1 * view.damping("induction", "∃"), peeled, 4)


def _enumeration(view: View, names: list[str], bound: int) -> str:
    """Tries every value below a bound that `omega` can establish."""
    limits = [f"{name}_lt" for name in names]
    return "\n".join([
        *(f"have {h} : {x} < {bound} := by omega" for x, h in zip(names, limits, strict=True)),
        f"revert {' '.join(fact.name for fact in view.facts)}",
        *(f"revert {x} {h}" for x, h in zip(names[::-1], limits[::-1], strict=True)),
        "decide +kernel",
    ])  # fmt: skip


def _products(view: View) -> Iterator[Offer]:
    if view.goal.target.sort not in (*ORDERS, "False") or not view.is_nonlinear:
        return
    names = [var.name for var in view.numbers if var.name in words_of(view.claims)]
    roots = [f"{a} {sign} {b}" for sign in "-+" for a, b in combinations(names, 2)]
    roots += [*names, *(f"{name} - 1" for name in names)]
    squares = (f"have := Int.sq_nonneg ({root})\n{view.grind}" for root in roots)
    yield from ranked(0.4, squares, 8)
    multiples = (
        f"have := Nat.mul_le_mul_right {bracketed(factor)} {fact.name}\n{view.grind}"
        for (factor,) in choices(view, ["Nat"], 8)
        for fact in view.facts
        if fact.type.sort in ORDERS and fact.type.unfolded == "Nat.le" and not factor.isdigit()
    )
    yield from ranked(0.5, multiples)
