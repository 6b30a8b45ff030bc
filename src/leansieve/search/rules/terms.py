"""Small terms of a given sort, the plainest first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from leansieve.search.view import NUMBERS, View, bracketed, words_of

_CONSTANTS = {
    "Nat": ("0", "1", "2"),
    "Int": ("0", "1", "-1"),
    "List": ("[]",),
    "Bool": ("true", "false"),
    "Option": ("none",),
    "Unit": ("()",),
    "PUnit": ("()",),
}
_ARITHMETIC = {
    "{} + 1": 0.45, "{} + {}": -0.1, "{} / 2": 1.0, "{} - 1": 1.1, "{} * {}": 0.6, "{} - {}": 0.7,
    "2 * {}": 1.4,
}  # fmt: skip
_KEPT = 40
_ARGUMENT = "x'"

Costs = dict[str, float]


@dataclass(frozen=True)
class _Builder:
    pattern: str
    binders: tuple[str, ...]
    cost: float
    is_arithmetic: bool = False
    """On numerals, it would only respell other terms."""


def choices(
    view: View, sorts: Sequence[str], limit: int, *, present_only: bool = False
) -> list[tuple[str, ...]]:
    """The cheapest ways to give a term for each sort; `present_only` keeps to the goal's own."""
    found: list[tuple[float, tuple[str, ...]]] = [(0.0, ())]
    for sort in sorts:
        terms = _terms(view, sort)
        if present_only:
            present = {var.name for var in view.variables} | {term.text for term in view.goal.terms}
            terms = {term: cost for term, cost in terms.items() if term in present}
        grown = (
            (total + cost + 0.3 * (term in chosen), (*chosen, term))
            for total, chosen in found
            for term, cost in terms.items()
        )
        found = sorted(grown, key=lambda pair: pair[0])[:limit]
    return [chosen for _, chosen in found]


def _terms(view: View, sort: str, bound: str | None = None) -> Costs:
    """`bound` is the sort of a function's argument, when these terms are for its body."""
    costs = _atoms(view, sort, bound)
    if (arrow := re.fullmatch(r"\(([^()]*)\) → (.*)", sort)) and bound is None:
        for body, cost in _bodies(view, arrow[1], arrow[2]).items():
            argument = _ARGUMENT if _ARGUMENT in words_of(body) else "_"
            costs[f"fun {argument} => {body}"] = cost + 0.3
    for builder in _builders(view, sort):
        arguments = [list(_atoms(view, binder, bound).items())[:6] for binder in builder.binders]
        for chosen in product(*arguments) if len(arguments) <= 3 else ():
            if builder.is_arithmetic and any(text.isdigit() for text, _ in chosen):
                continue
            term = builder.pattern.format(*(bracketed(text) for text, _ in chosen))
            costs.setdefault(term, builder.cost + sum(cost for _, cost in chosen))
    return dict(sorted(costs.items(), key=lambda pair: pair[1])[:_KEPT])


def _bodies(view: View, domain: str, result: str) -> Costs:
    costs = _terms(view, result, domain)
    if result == "Prop":
        for term, cost in _atoms(view, domain, None).items():
            costs |= {f"{_ARGUMENT} = {term}": cost, f"{term} = {_ARGUMENT}": cost + 0.1}
    if sign := {"Prop": "¬", "Bool": "!"}.get(result):
        costs |= {sign + bracketed(t): cost for t, cost in costs.items() if _ARGUMENT in t}
    return costs


def _atoms(view: View, sort: str, bound: str | None) -> Costs:
    costs = {_ARGUMENT: 0.3} if sort == bound else {}
    names = [variable.name for variable in view.variables[::-1] if variable.type.sort == sort]
    costs |= {name: 1 + age / 20 for age, name in enumerate(names)}
    costs |= {text: 1.3 + rank / 5 for rank, text in enumerate(_CONSTANTS.get(sort, ()))}
    for constructor in view.declared("constructor"):
        if constructor.type.sort == sort:
            costs[constructor.name] = 1.2
    for term in view.goal.terms:
        if term.sort == sort:
            costs.setdefault(term.text, 1.7 + term.text.count(" ") / 5 + 0.3 * (not term.uses))
    return dict(sorted(costs.items(), key=lambda pair: pair[1]))


def _builders(view: View, sort: str) -> Iterator[_Builder]:
    declared = (*view.declared("constructor"), *view.declared("definition"))
    for function in (*view.variables, *declared):
        binders = tuple(binder for binder in function.type.binders if binder)
        if function.type.result == sort and binders and None not in function.type.binders:
            pattern = function.name.replace("{", "{{").replace("}", "}}") + " {}" * len(binders)
            yield _Builder(pattern, binders, 0.6 - 0.4 * (len(binders) - 1))
    if sort in NUMBERS:
        for pattern, cost in _ARITHMETIC.items():
            yield _Builder(pattern, (sort,) * pattern.count("{}"), cost, is_arithmetic=True)
    if sort == "List":
        lists = (variable.type.text for variable in view.variables if variable.type.sort == "List")
        for element in dict.fromkeys(text.split()[1].strip("(") for text in lists):
            yield _Builder("{} :: {}", (element, sort), -0.4)
        yield _Builder("{} ++ {}", (sort, sort), 0.6)
