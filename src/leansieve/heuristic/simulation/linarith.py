"""`linarith` and `nlinarith`: a search for a sum of the facts, or of their products, that is absurd."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ...algebra.arithmetic import INTEGER, NATURAL
from ...algebra.counterexamples import conjuncts
from ...syntax.formulas import Formula
from .goals import FALSE, Goal, TooLargeError, negated, plain, subterms, unfolded
from .polynomials import Polynomial, Ring, added

_MOST_CELLS = 400_000
_MOST_PAIRS = 1830
_ROUNDING = 1e-7


class _Fact(NamedTuple):
    """Says `0 relation polynomial`."""

    relation: str
    polynomial: Polynomial
    sources: tuple[Formula, ...] = ()


class Attempt(NamedTuple):
    proves: bool
    size: int
    """Of the linear program, which tells how long Lean will take."""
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


def _facts(goal: Goal, known: Sequence[Formula], nonlinear: bool, effort: int) -> list[_Fact]:
    ring, comparisons = Ring(goal, effort), dict(_comparisons(known))
    facts = []
    for comparison, source in comparisons.items():
        fact = _Fact(comparison.head, ring.difference(comparison), (source,))
        if fact.relation == "<" and goal.kind_of(comparison) <= INTEGER:
            fact = _Fact("≤", added(fact.polynomial, {0: 1}, -1), (source,))
        facts.append(fact)
    naturals = (atom for atom in ring.atoms if goal.kind_of(atom) == NATURAL)
    facts += [_Fact("≤", ring.as_polynomial(atom)) for atom in naturals]
    if nonlinear:
        for base, comparison in dict(_squared(comparisons)).items():
            expanded = ring.expanded(base, goal.kind_of(comparison))
            facts.append(_Fact("≤", ring.times(expanded, expanded), (comparisons[comparison],)))
        facts = list({(f.relation, frozenset(f.polynomial.items())): f for f in facts}.values())
        if math.comb(len(facts) + 1, 2) > effort * _MOST_PAIRS:
            raise TooLargeError
        facts += [_product(ring, *pair) for pair in combinations_with_replacement(facts, 2)]
    return [*facts, _Fact("<", {0: 1})]


def _squared(comparisons: Iterable[Formula]) -> Iterator[tuple[Formula, Formula]]:
    """Each term that occurs squared, with the comparison in which it does."""
    for comparison in comparisons:
        for head, parts in subterms(comparison):
            if (head == "^" and parts[1].head == "2") or (
                head == "*" and plain(parts[0]) == plain(parts[1])
            ):
                yield parts[0], comparison


def _product(ring: Ring, first: _Fact, second: _Fact) -> _Fact:
    relations = {first.relation, second.relation}
    relation = next(sign for sign in "=≤<" if sign in relations)
    product = ring.times(first.polynomial, second.polynomial)
    return _Fact(relation, product, first.sources + second.sources)


def _solved(facts: Sequence[_Fact], effort: int) -> Attempt:
    """By Farkas's lemma: weights that cancel every monomial, and not all of them on weak facts."""
    equations = [fact for fact in facts if fact.relation == "="]
    facts = [*facts, *(own._replace(polynomial=added({}, own.polynomial, -1)) for own in equations)]
    monomials = dict.fromkeys(monomial for fact in facts for monomial in fact.polynomial)
    rows = {monomial: row for row, monomial in enumerate(monomials, 1)}
    if (size := len(rows) * len(facts)) > effort * _MOST_CELLS:
        raise TooLargeError
    matrix = np.zeros((len(rows) + 1, len(facts)))
    for column, fact in enumerate(facts):
        try:
            matrix[[rows[key] for key in fact.polynomial], column] = list(fact.polynomial.values())
        except OverflowError:
            raise TooLargeError from None
    for axis in (0, 1, 0):
        matrix /= abs(matrix).max(axis, keepdims=True) + 1e-300
    matrix[0] = [fact.relation == "<" for fact in facts]
    columns = np.arange(len(facts))
    # A monomial that occurs with one sign alone cannot cancel, so its facts have no weight.
    while (lone := (matrix[1:] > 0).any(1) != (matrix[1:] < 0).any(1)).any():
        kept = ~matrix[1:][lone].any(0)
        matrix, columns = matrix[:, kept], columns[kept]
    matrix = np.vstack([matrix[0], matrix[1:][matrix[1:].any(1)]])
    if not matrix[0].any():
        return Attempt(False, size)
    try:
        weights, residual = nnls(matrix, np.eye(len(matrix))[0])
    except RuntimeError:  # It ran out of iterations.
        raise TooLargeError from None
    used, proves = [facts[column] for column in columns[weights > 1e-12]], residual < _ROUNDING
    values = (
        abs(value)
        for fact in used
        if len(fact.polynomial) > 1
        for value in fact.polynomial.values()
    )
    if proves and max(values, default=0) * _ROUNDING > 1:
        raise TooLargeError  # A difference of 1 between such numbers is lost in the rounding.
    return Attempt(
        bool(proves), size, frozenset(source for fact in used for source in fact.sources)
    )
