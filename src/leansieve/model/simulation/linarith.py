"""`linarith` and `nlinarith`: a search for a sum of the facts, or of their products, that is absurd."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ...syntax.formulas import Formula
from ..arithmetic import INTEGER, NATURAL
from ..counterexamples import conjuncts
from .goals import FALSE, Goal, TooLargeError, negated, plain, subterms
from .polynomials import Polynomial, Ring, added

_MOST_CELLS = 400_000
_MOST_FACTS = 60
_ROUNDING = 1e-7


class _Fact(NamedTuple):
    """Says `0 relation polynomial`."""

    relation: str
    polynomial: Polynomial


class Attempt(NamedTuple):
    proves: bool
    size: int
    """Of the linear program, which tells how long Lean will take."""


@lru_cache(maxsize=4096)
def linarith(goal: Goal, hints: tuple[Formula, ...] = (), nonlinear: bool = False) -> Attempt:
    known = [*(fact for _, fact in goal.facts), *hints]
    head, sides = goal.claim
    if head == "=":
        denials = [Formula("<", sides), Formula(">", sides)]
    else:
        denials = [negated(goal.claim) if head in ("<", "≤", ">", "≥", "≠", "¬") else FALSE]
    attempts = [_refutation(goal, [*known, denial], nonlinear) for denial in denials]
    return Attempt(all(one.proves for one in attempts), max(one.size for one in attempts))


def _comparisons(known: Sequence[Formula]) -> Iterator[Formula]:
    for fact in (part for whole in known for part in conjuncts(whole)):
        head, sides = negated(fact.parts[0]) if fact.head == "¬" and fact.parts else fact
        if head in (">", "≥"):
            yield Formula({">": "<", "≥": "≤"}[head], sides[::-1])
        elif head in ("<", "≤", "="):
            yield Formula(head, sides)


def _refutation(goal: Goal, known: Sequence[Formula], nonlinear: bool) -> Attempt:
    ring, comparisons = Ring(goal), list(dict.fromkeys(_comparisons(known)))
    facts = []
    for comparison in comparisons:
        fact = _Fact(comparison.head, ring.difference(comparison))
        if fact.relation == "<" and goal.kind_of(comparison) <= INTEGER:
            fact = _Fact("≤", added(fact.polynomial, {0: 1}, -1))
        facts.append(fact)
    naturals = (atom for atom in ring.atoms if goal.kind_of(atom) == NATURAL)
    facts += [_Fact("≤", ring.as_polynomial(atom)) for atom in naturals]
    if nonlinear:
        for base, kind in _squared(goal, comparisons).items():
            expanded = ring.expanded(base, kind)
            facts.append(_Fact("≤", ring.times(expanded, expanded)))
        facts = list({(f.relation, frozenset(f.polynomial.items())): f for f in facts}.values())
        if len(facts) > _MOST_FACTS:
            raise TooLargeError
        facts += [_product(ring, *pair) for pair in combinations_with_replacement(facts, 2)]
    return _solved([*facts, _Fact("<", {0: 1.0})])


def _squared(goal: Goal, comparisons: Sequence[Formula]) -> dict[Formula, float]:
    found = {}
    for comparison in comparisons:
        kind = goal.kind_of(comparison)
        for head, parts in subterms(comparison):
            if (head == "^" and parts[1].head == "2") or (
                head == "*" and plain(parts[0]) == plain(parts[1])
            ):
                found[parts[0]] = kind
    return found


def _product(ring: Ring, first: _Fact, second: _Fact) -> _Fact:
    relations = {first.relation, second.relation}
    relation = next(sign for sign in "=≤<" if sign in relations)
    return _Fact(relation, ring.times(first.polynomial, second.polynomial))


def _solved(facts: Sequence[_Fact]) -> Attempt:
    """By Farkas's lemma: weights that cancel every monomial, and not all of them on weak facts."""
    facts = [*facts, *(_Fact("≤", added({}, p, -1)) for relation, p in facts if relation == "=")]
    monomials = dict.fromkeys(monomial for fact in facts for monomial in fact.polynomial)
    rows = {monomial: row for row, monomial in enumerate(monomials, 1)}
    if (size := len(rows) * len(facts)) > _MOST_CELLS:
        raise TooLargeError
    matrix = np.zeros((len(rows) + 1, len(facts)))
    for column, fact in enumerate(facts):
        matrix[[rows[key] for key in fact.polynomial], column] = list(fact.polynomial.values())
    if not np.isfinite(matrix).all():
        raise TooLargeError
    for axis in (0, 1, 0):
        matrix /= abs(matrix).max(axis, keepdims=True) + 1e-300
    matrix[0] = [fact.relation == "<" for fact in facts]
    # A monomial that occurs with one sign alone cannot cancel, so its facts have no weight.
    while (lone := (matrix[1:] > 0).any(1) != (matrix[1:] < 0).any(1)).any():
        matrix = matrix[:, ~matrix[1:][lone].any(0)]
    matrix = np.vstack([matrix[0], matrix[1:][matrix[1:].any(1)]])
    if not matrix[0].any():
        return Attempt(False, size)
    try:
        residual = nnls(matrix, np.eye(len(matrix))[0])[1]
    except RuntimeError:  # It ran out of iterations.
        raise TooLargeError from None
    return Attempt(bool(residual < _ROUNDING), size)
