"""Puts to use what the hypotheses say about a function."""

import re
from collections.abc import Iterator
from itertools import product

from leansieve.lean.worker.goals import Named
from leansieve.search.view import FIELDS, NUMBERS, Offer, View, bracketed, listed, words_of

_MOST_INSTANCES = 14


def offers(view: View) -> Iterator[Offer]:
    laws = [fact for fact in view.facts if fact.type.binders and fact.type.binders[0]]
    definitions = [law.name for law in laws if _is_definition(law)]
    if definitions:
        yield 5.0 * view.damping(definitions[0]), listed("simp only", definitions) + " at *"
        yield 2.0 * view.damping(definitions[0]), listed("norm_num", definitions) + " at *"
    if view.is_untried("specialize"):
        for law in laws:
            yield from _instances(view, law)
    for local in view.variables if view.is_untried("right_inv") else ():
        if local.type.sort == "Equiv":
            there, back = f"{local.name}.toFun", f"{local.name}.invFun"
            yield 3.0, (
                f"have : ∀ x, {there} ({back} x) = x := {local.name}.right_inv\n"
                f"have : ∀ x, {back} ({there} x) = x := {local.name}.left_inv"
            )  # fmt: skip


def _is_definition(law: Named) -> bool:
    """As `∀ x, f x = …`, where `f` does not come back."""
    found = re.search(r"[,→] ([^\s(]+)(?: [\w']+)+ = (.*)", law.type.text)
    return bool(found and found[1] not in words_of(found[2]))


def _instances(view: View, law: Named) -> Iterator[Offer]:
    """At small numbers, and at those that the goal names. The law itself then goes."""
    sorts = [sort for sort in law.type.binders if sort]
    if not set(sorts) <= {*NUMBERS, *FIELDS} or len(sorts) > 2:
        return
    small = [*range(_MOST_INSTANCES)] if sorts == ["Nat"] else [0, 1, 2, 3, 4]
    small += [] if "Nat" in sorts or len(sorts) > 1 else [-1, -2]
    named = [
        *(local.name for local in view.variables if local.type.sort == sorts[0]),
        *view.numerals,
    ]
    for weight, values in ((2.0, small[: 3 if len(sorts) > 1 else None]), (0.8, named[:4])):
        steps = []
        for chosen in list(product(map(str, values), repeat=len(sorts)))[:_MOST_INSTANCES]:
            given = iter(chosen)
            parts = (
                bracketed(next(given)) if is_value else "(by norm_num)"
                for is_value in law.type.binders
            )
            guard = "try " if None in law.type.binders else ""
            steps.append(f"{guard}have := {law.name} {' '.join(parts)}")
        if steps:
            last = steps[-1].replace("have :=", "specialize")
            yield weight, "\n".join([*steps[:-1], last, "try norm_num at *"])
