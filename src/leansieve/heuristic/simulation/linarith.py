"""`linarith` and `nlinarith`: a search for a sum of the facts, or of their products, that is absurd."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from ...algebra.arithmetic import INTEGER, NATURAL, TooLargeError
from ...algebra.counterexamples import conjuncts
from ...algebra.formulas import Formula, plain
from ...algebra.linear import Fact, contradiction
from ...algebra.polynomials import Ring, in_integers
from .goals import FALSE, Goal, negated, subterms, unfolded

_MOST_CELLS = 400_000
_MOST_PAIRS = 1830

_Sourced = tuple[Fact, tuple[Formula, ...]]
"""A fact, with the hypotheses and hints that it comes from."""


class Attempt(NamedTuple):
    proves: bool
    size: int
    """The size of the linear program, which tells how long Lean will take."""
    used: frozenset[Formula] = frozenset()
    """The facts and hints that its proof rests on."""


def linarith(
    goal: Goal, hints: tuple[Formula, ...] = (), nonlinear: bool = False, effort: int = 1
) -> Attempt:
    """`effort` multiplies the limits on its size."""
    known = [*hints, *(fact for _, fact in goal.facts)]
    head, sides = goal.claim
    if head == "=":
        denials = [Formula("<", sides), Formula(">", sides)]
    else:
        denials = [negated(goal.claim) if head in ("<", "≤", ">", "≥", "≠", "¬") else FALSE]
    proves, sizes, used = zip(*(
        _solved(_facts(goal, [*known, denial], nonlinear, effort), effort) for denial in denials
    ), strict=True)  # fmt: skip
    return Attempt(all(proves), max(sizes), frozenset().union(*used))


def _comparisons(known: Sequence[Formula]) -> Iterator[tuple[Formula, Formula]]:
    """Each with the fact that it is from."""
    for whole in known:
        for fact in conjuncts(whole):
            stated = negated(fact.parts[0]) if fact.head == "¬" and fact.parts else fact
            if stated.head in ("<", "≤", "=", ">", "≥"):
                yield unfolded(stated), whole


def _facts(goal: Goal, known: Sequence[Formula], nonlinear: bool, effort: int) -> list[_Sourced]:
    comparisons, facts = dict(_comparisons(known)), list[_Sourced]()
    squared = dict(_squared(comparisons)) if nonlinear else {}
    ring = Ring([*comparisons, *squared], goal.kind_of, effort)
    for comparison, source in comparisons.items():
        fact = Fact(comparison.head, ring.expanded(comparison))
        if fact.relation == "<" and goal.kind_of(comparison) <= INTEGER:
            fact = Fact("≤", fact.polynomial - 1)
        facts.append((fact, (source,)))
    facts += [(Fact("≤", ring.atoms[a]), ()) for a in ring.atoms if goal.kind_of(a) == NATURAL]
    for base, comparison in squared.items():
        root = ring.expanded(base)
        facts.append((Fact("≤", ring.times(root, root)), (comparisons[comparison],)))
    if nonlinear:
        facts = list(dict(facts).items())
        if math.comb(len(facts) + 1, 2) > effort * _MOST_PAIRS:
            raise TooLargeError
        facts += _products(ring, facts)
    return [*facts, (Fact("<", ring.one), ())]


def _products(ring: Ring, facts: list[_Sourced]) -> Iterator[_Sourced]:
    whole = [(fact.relation, in_integers(fact.polynomial), sources) for fact, sources in facts]
    for first, second in combinations_with_replacement(whole, 2):
        relation = next(sign for sign in "=≤<" if sign in (first[0], second[0]))
        yield Fact(relation, ring.times(first[1], second[1])), first[2] + second[2]


def _squared(comparisons: Iterable[Formula]) -> Iterator[tuple[Formula, Formula]]:
    """Each term that occurs squared, with the comparison in which it does."""
    for comparison in comparisons:
        for head, parts in subterms(comparison):
            if (head == "^" and parts[1].head == "2") or (
                head == "*" and plain(parts[0]) == plain(parts[1])
            ):
                yield parts[0], comparison


def _solved(sourced: Sequence[_Sourced], effort: int) -> Attempt:
    facts, sources = zip(*sourced, strict=True)
    monomials = {monomial for fact in facts for monomial in fact.polynomial}
    size = len(monomials) * sum(1 + (fact.relation == "=") for fact in facts)
    if size > effort * _MOST_CELLS:
        raise TooLargeError
    places = contradiction(facts)
    used = frozenset(source for place in places or () for source in sources[place])
    return Attempt(places is not None, size, used)
