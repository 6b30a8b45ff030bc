"""Witnesses for an existential goal: solved from its equation, or guessed."""

import re
from collections.abc import Iterator

from leansieve.algebra.factoring import root_of
from leansieve.search.rules.terms import choices
from leansieve.search.view import NUMBERS, Offer, View, bracketed, ranked, words_of


def offers(view: View) -> Iterator[Offer]:
    if not view.goal.witnesses:
        return
    # An exact quotient is likelier than one that needs rounding, and a positive than a negative.
    solved = sorted(
        _solved(view), key=lambda root: sum(2 * ("0 -" in t) + ("/" in t) for t in root)
    )
    guessed = choices(view, [witness.type.sort for witness in view.goal.witnesses], 40)
    guessing = 0.15 if solved or view.goal.target.sort == "Dvd.dvd" else 0.8
    for found, weight, limit in (
        (solved, 1.5, 16),
        (_numbers(view), 0.8, 30),
        (guessed, guessing, 40),
    ):
        tuples = [", ".join(terms) for terms in found]
        yield from ranked(weight, (f"exact ⟨{terms}, by {view.grind}⟩" for terms in tuples), limit)
        if view.calls or not solved:
            yield from ranked(weight / 8, (f"refine ⟨{terms}, ?_⟩" for terms in tuples), 6)


def _numbers(view: View) -> list[tuple[str, ...]]:
    """For a claim about numbers alone: the neighbours of its numerals, and then the small ones."""
    sorts = [witness.type.sort for witness in view.goal.witnesses]
    if view.variables or len(sorts) != 1 or sorts[0] not in NUMBERS:
        return []
    numerals = map(int, re.findall(r"\b\d{1,9}\b", view.goal.claim))
    near = [number + step for number in numerals for step in (1, -1)]
    return [(str(number),) for number in dict.fromkeys([*near, *range(3, 21)]) if number > 2]


def _solved(view: View) -> Iterator[tuple[str, ...]]:
    """Guesses all witnesses but one, and solves for that one."""
    wanted, claim = view.goal.witnesses, view.goal.claim
    if claim.count(" = ") != 1 or any(witness.type.sort not in NUMBERS for witness in wanted):
        return
    facts = [fact.type.text for fact in view.facts if fact.type.sort == "Eq"]
    sorts = [witness.type.sort for witness in wanted]
    for guesses in choices(view, sorts[1:], 10):
        for place, unknown in enumerate(wanted):
            others = [witness.name for witness in wanted if witness is not unknown]
            equation = claim
            for name, term in zip(others, guesses, strict=True):
                equation = bracketed(term).join(re.split(rf"\b{re.escape(name)}\b", equation))
            if unknown.name in words_of(equation) and (
                root := root_of(equation, unknown.name, facts)
            ):
                yield (*guesses[:place], root, *guesses[place:])
