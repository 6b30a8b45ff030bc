"""Which monomials a square may hold, for each product of known signs that can multiply it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from leansieve.algebra.linear import Fact, as_matrix
from leansieve.algebra.polynomials import Polynomial, degree_of
from leansieve.search.squares.inequality import Inequality, is_homogeneous, multiplied, products

Array = Any
Monomial = tuple[int, ...]
_Floats = dict[Monomial, float]

_MOST_ENTRIES = 1500
"""This limit is on all the Gram matrices together."""
_MOST_ROWS = 36
_DIRECTIONS = 200


@dataclass(frozen=True)
class Block:
    """The squares that are multiplied by one product of facts."""

    factors: tuple[Fact, ...]
    monomials: list[Monomial]
    basis: Array
    """Its columns are whole coefficients of the monomials."""
    table: Array
    """For each monomial of the sum, its coefficient in the product of any two of `monomials`."""

    def forms(self) -> Array:
        """The table for the basis."""
        return self.basis.T @ self.table @ self.basis


class _Remainders:
    """Multiplies, and divides by the equations as `divided` does, but in floating point."""

    def __init__(self, inequality: Inequality) -> None:
        self._ring = inequality.claim.polynomial.ring
        self._equations = [fact.polynomial.monic() for fact in inequality.equations]
        self._of = cache(self._of_monomial)

    def _of_monomial(self, monomial: Monomial) -> _Floats:
        for equation in self._equations:
            if (rest := self._ring.monomial_div(monomial, equation.LM)) is not None:
                return self.of_product(equation.leading_term() - equation, rest)
        return {monomial: 1.0}

    def of_product(self, polynomial: Polynomial, monomial: Monomial) -> _Floats:
        found: _Floats = defaultdict(float)
        for exponents, value in polynomial.items():
            for key, factor in self._of(self._ring.monomial_mul(exponents, monomial)).items():
                found[key] += float(value) * factor
        return found


def blocks_for(inequality: Inequality, claim: Polynomial, degree: int) -> tuple[list[Block], Array]:
    """With the claim's coefficients. There are no blocks if the program would be too large."""
    ring, remainders = claim.ring, _Remainders(inequality)
    weights = {
        factors: multiplied(factors, ring.one) for factors in products(inequality.signs, degree)
    }
    bases = {
        factors: _monomials(inequality, claim, weight, degree)
        for factors, weight in weights.items()
    }
    sizes = [*map(len, bases.values())]
    if max(sizes) > _MOST_ROWS or sum(n * (n + 1) // 2 for n in sizes) > _MOST_ENTRIES:
        return [], None
    pairs = {
        factors: [ring.monomial_mul(a, b) for a in bases[factors] for b in bases[factors]]
        for factors in bases
    }
    entries = {
        (factors, pair): remainders.of_product(weights[factors], pair)
        for factors in pairs
        for pair in dict.fromkeys(pairs[factors])
    }
    wanted = remainders.of_product(claim, ring.zero_monom)
    *columns, last = as_matrix([*entries.values(), wanted]).T
    vectors = dict(zip(entries, columns, strict=True))

    def block(factors: tuple[Fact, ...]) -> Block:
        size = len(bases[factors])
        table = np.array([vectors[factors, pair] for pair in pairs[factors]])
        return Block(factors, bases[factors], np.eye(size), table.T.reshape(-1, size, size))

    return [block(factors) for factors in bases if bases[factors]] if last.any() else [], last


def _monomials(
    inequality: Inequality, claim: Polynomial, weight: Polynomial, degree: int
) -> list[Monomial]:
    ring, top = claim.ring, (degree - degree_of(weight)) // 2
    leading = [fact.polynomial.LM for fact in inequality.equations]
    found = [
        tuple(map(chosen.count, range(ring.ngens)))
        for chosen in combinations_with_replacement(range(ring.ngens, -1, -1), top)
    ]
    found = [
        monomial
        for monomial in found
        if all(ring.monomial_div(monomial, lm) is None for lm in leading)
    ]
    signs = [fact.polynomial for fact in inequality.signs]
    if leading or not found or not all(map(is_homogeneous, signs)):
        return found
    # What is largest in some direction cannot cancel, so it must be in the claim's Newton polytope.
    directions = np.array([[-1] * ring.ngens, [1] * ring.ngens]).T
    if all(sign.is_term for sign in signs):
        drawn = np.random.default_rng(0).integers(-3, 4, (ring.ngens, _DIRECTIONS))
        directions = np.hstack([directions, drawn])
    bounds = (np.array(list(claim)) @ directions).max(0)
    fits = ((2 * np.array(found) + weight.LM) @ directions <= bounds).all(1)
    return [monomial for monomial, is_inside in zip(found, fits, strict=True) if is_inside]
