"""The one linear solver. It looks for a sum of facts that is absurd, in floating point."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from .arithmetic import TooLargeError
from .polynomials import Polynomial

_ROUNDING = 1e-7


class Fact(NamedTuple):
    """Says `0 relation polynomial`, where the relation is `=`, `≤` or `<`."""

    relation: str
    polynomial: Polynomial
    name: str = ""


def as_matrix(polynomials: Sequence[Polynomial]) -> Any:
    """Gives each polynomial a column, and each monomial a row."""
    monomials = dict.fromkeys(monomial for polynomial in polynomials for monomial in polynomial)
    rows = {monomial: row for row, monomial in enumerate(monomials)}
    matrix = np.zeros((len(rows), len(polynomials)))
    try:
        for column, polynomial in enumerate(polynomials):
            matrix[[rows[key] for key in polynomial], column] = [*map(float, polynomial.values())]
    except OverflowError:
        raise TooLargeError from None
    return matrix


def contradiction(facts: Sequence[Fact]) -> list[int] | None:
    """The places of some facts that cannot hold together, if each monomial is an unknown.

    By Farkas's lemma, these have weights that cancel every monomial, and one of them is strict.
    """
    equations = [place for place, fact in enumerate(facts) if fact.relation == "="]
    places = np.array([*range(len(facts)), *equations])
    matrix = as_matrix([fact.polynomial for fact in facts])
    matrix = np.hstack([matrix, -matrix[:, equations]])
    for axis in (0, 1, 0):
        matrix /= abs(matrix).max(axis, keepdims=True, initial=0) + 1e-300
    # A monomial that occurs with one sign alone cannot cancel, so its facts have no weight.
    while (lone := (matrix > 0).any(1) != (matrix < 0).any(1)).any():
        kept = ~matrix[lone].any(0)
        matrix, places = matrix[:, kept], places[kept]
    if not any(is_strict := [facts[place].relation == "<" for place in places]):
        return None
    matrix = np.vstack([is_strict, matrix[matrix.any(1)]])
    try:
        weights, residual = nnls(matrix, np.eye(len(matrix))[0])
    except RuntimeError:  # It ran out of iterations.
        raise TooLargeError from None
    if residual >= _ROUNDING:
        return None
    used: list[int] = places[weights > 1e-12].tolist()
    sums = [facts[place].polynomial for place in used if len(facts[place].polynomial) > 1]
    if any(abs(value) > int(1 / _ROUNDING) for total in sums for value in total.values()):
        raise TooLargeError  # A difference of 1 between such numbers is lost in the rounding.
    return used
