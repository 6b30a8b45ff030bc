"""Taking goals and hypotheses apart, and putting hypotheses to use."""

import re
from collections.abc import Iterator
from itertools import takewhile

from leansieve.lean.worker.goals import Named
from leansieve.search.rules.terms import choices
from leansieve.search.view import Offer, View, bracketed, ranked, words_of


def harmless_step(view: View) -> str | None:
    """A step after which the goal is as provable as before."""
    target = view.goal.target
    if target.unfolded == "∀":
        return "intros" if "→" in target.sort else "intro" + " _" * max(1, len(target.binders))
    names = {variable.name for variable in view.variables}
    for fact in view.facts:
        # omega reads `∣` as it stands.
        if fact.type.unfolded in ("And", "Exists") and not re.match(r"\d+ ∣", fact.type.text):
            return f"obtain ⟨_, _⟩ := {fact.name}"
        left, _, right = fact.type.text.partition(" = ")
        if fact.type.sort == "Eq" and left in names and left not in words_of(right):
            return f"subst {fact.name}"
    return None


def follows_harmless_step(view: View) -> bool:
    return any(step.startswith(("intro", "obtain ⟨_, _⟩", "subst ")) for step in view.history[-1:])


def offers(view: View) -> Iterator[Offer]:
    yield from _on_the_target(view)
    yield from _saturation(view)
    for age, fact in enumerate(view.facts):
        for weight, tactic in _with_fact(view, fact):
            yield weight / (1 + age / 4), tactic


def _on_the_target(view: View) -> Iterator[Offer]:
    target = view.goal.target
    if target.sort in ("And", "Iff"):
        yield 2.0, "constructor"
    elif target.sort == "Or":
        yield from ((0.2, "left"), (0.2, "right"))
    elif target.unfolded not in ("Eq", "Exists", "Nat.le", "Int.NonNeg"):
        yield from ranked(1.0, (f"apply {name}" for name in target.constructors))
    if re.search(r"\b(if|match)\b", target.text):
        yield 2.0, "split"
    if target.sort == "Eq":
        yield (0.8 if _is_function(view, target.text.partition(" = ")[0]) else 0.02), "funext _"
        yield 0.1 * view.damping("congr"), "congr 1"
    if target.sort != "False":
        yield 0.04 * view.damping("byContradiction"), "apply Classical.byContradiction"


def _is_function(view: View, term: str) -> bool:
    named = any(variable.name == term and variable.type.binders for variable in view.variables)
    return named or any(subterm.text == term and "→" in subterm.sort for subterm in view.goal.terms)


def _with_fact(view: View, fact: Named) -> Iterator[Offer]:
    shape, name = fact.type, fact.name
    if shape.unfolded == "Or":
        yield 0.8, f"rcases {name} with _ | _"
    if shape.unfolded == "Exists":
        yield 0.8, f"obtain ⟨_, _⟩ := {name}"
    if shape.result == "Eq":
        rewrites = view.damping("rw")
        yield from ((0.15 * rewrites, f"rw [{name}]"), (0.1 * rewrites, f"rw [← {name}]"))
    if shape.sort == "Eq" and not shape.binders:
        left = shape.text.partition(" = ")[0]
        for term in view.goal.terms:
            if term.text == left and (domain := re.match(r"\((\S+)\) →", term.sort)):
                points = (point for (point,) in choices(view, [domain[1]], 4))
                yield from _learn(view, 0.8, [f"congrFun {name} {bracketed(p)}" for p in points])
    if shape.unfolded == "∀":
        yield from _instances(view, fact)


def _instances(view: View, fact: Named) -> Iterator[Offer]:
    shape, name = fact.type, fact.name
    fits = shape.result == view.goal.target.sort
    yield (0.4 if fits else 0.05) * view.damping(f"apply {name}"), f"apply {name}"
    sorts = [sort for sort in shape.binders if sort]
    uses = []
    for terms in choices(view, sorts, 12):
        given = iter(terms)
        arguments = [bracketed(next(given)) if sort else "(by grind)" for sort in shape.binders]
        uses.append(" ".join([name, *arguments]))
    # grind finds instances by matching, which gives it no function, and no witness to build on.
    is_hard = shape.result in ("Exists", "Dvd.dvd") or any("→" in sort for sort in sorts)
    yield from _learn(view, 1.5 if is_hard else 0.12, uses)


def _saturation(view: View) -> Iterator[Offer]:
    """The first few instances of every law at once, which matching alone may never reach."""
    instances = [
        f"have := {fact.name} {' '.join(map(bracketed, terms))}"
        for fact in view.facts
        if (sorts := _leading_sorts(fact))
        for terms in choices(view, sorts, 3 * len(sorts), present_only=True)
    ]
    if instances:
        yield 0.3 * view.damping("have"), "\n".join([*instances, view.grind])


def _leading_sorts(fact: Named) -> list[str]:
    return [str(sort) for sort in takewhile(lambda sort: sort is not None, fact.type.binders)]


def _learn(view: View, weight: float, proofs: list[str]) -> Iterator[Offer]:
    name = view.fresh("h")
    steps = (f"have {name} := {proof}" for proof in proofs)
    return ranked(weight * view.damping("have"), steps)
