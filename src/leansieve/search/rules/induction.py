"""Induction and case splits, and the generalisations that make an induction go through."""

from collections.abc import Iterator

from leansieve.lean.worker.goals import Named
from leansieve.search.view import Offer, View, ranked, words_of

_CONNECTIVES = ("Eq", "And", "Or", "Iff", "Exists", "True", "Int.NonNeg")


def offers(view: View) -> Iterator[Offer]:
    again = view.damping("induction")
    for weight, tactic in (*_on_variables(view), *_on_facts(view), *_on_calls(view)):
        yield weight * (again if "induction" in tactic else view.damping("cases")), tactic
    yield from _generalisations(view)


def _values(view: View) -> list[Named]:
    return [var for var in view.variables if not var.type.binders and var.type.text != "Prop"]


def _on_variables(view: View) -> Iterator[Offer]:
    in_target = words_of(view.goal.target.text)
    # Induction pays where a function recurses: under a call or in an exponent.
    terms = (term.text for term in view.goal.terms if _recurses(term.head))
    recursing = {word for text in terms for word in words_of(text.rpartition(" ^ ")[2])}
    for var in _values(view):
        name, sort = var.name, var.type.sort
        # How Mathlib builds these numbers is of no use to a proof about them.
        is_opaque = sort in ("Real", "Rat", "NNReal")
        if is_opaque or not var.type.constructors or name not in words_of(view.claims):
            continue
        weight = (1.0 if name in recursing or sort != "Nat" else 0.3) / (
            1 + (name not in in_target)
        )
        yield (0.02 if sort == "Int" else 0.25) * weight, f"cases {name}"
        if sort in ("Int", "Bool", "Option", "Prod", "Fin", "Char", "Complex"):
            continue
        others = [o.name for o in _values(view) if o is not var and o.name in words_of(view.claims)]
        general = f" generalizing {' '.join(others)}" if others else ""
        yield 1.2 * weight, f"induction {name}"
        yield 0.8 * weight, f"induction {name}{general}"
        if sort == "Nat":
            yield 0.2 * weight, f"induction {name} using Nat.strongRecOn{general}"


def _recurses(head: str) -> bool:
    return head.partition(".")[0] not in ("HAdd", "HSub", "HMul", "HDiv", "HMod", "OfNat", "Neg")


def _on_facts(view: View) -> Iterator[Offer]:
    for fact in view.facts:
        shape = fact.type
        if not shape.constructors or shape.unfolded in _CONNECTIVES:
            continue
        weight = 0.1 if shape.unfolded in ("Nat.le", "List.Mem") else 1.0
        yield 2.5 * weight, f"induction {fact.name}"
        if shape.unfolded != "Nat.le":
            yield 0.8 * weight, f"cases {fact.name}"
        if others := [var.name for var in _values(view) if var.name not in words_of(shape.text)]:
            yield 0.5 * weight, f"induction {fact.name} generalizing {' '.join(others)}"


def _on_calls(view: View) -> Iterator[Offer]:
    names = {var.name for var in view.variables}
    calls = [call for call in view.calls if words_of(call.text) & names]
    simplest = sorted(calls, key=lambda call: (call.text.count("("), not call.uses))
    yield from ranked(1.5, (f"fun_induction {call.text}" for call in simplest), 3)
    yield from ranked(0.1, (f"fun_cases {call.text}" for call in simplest), 2)


def _generalisations(view: View) -> Iterator[Offer]:
    """Use the induction hypothesis and forget it, then name what both sides share."""
    if not view.calls:
        return
    for fact in view.facts:
        if fact.type.sort == "Eq" == view.goal.target.sort and not view.is_untried("induction"):
            sides = (
                f"conv => {side}; rw [{arrow}{fact.name}]\nclear {fact.name}"
                for arrow in ("← ", "")
                for side in ("rhs", "lhs")
            )
            yield from ranked(0.6 * view.damping("conv"), sides)
    repeated = (call.text for call in view.calls if call.uses > 1)
    steps = (f"generalize {text} = {view.fresh('x')}" for text in repeated)
    yield from ranked(3.0 if view.history and "clear" in view.history[-1] else 0.2, steps, 3)
