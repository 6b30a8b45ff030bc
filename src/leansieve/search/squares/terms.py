"""Picks the terms of a sum of squares from those on offer, and gives them exact coefficients."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from sympy.polys.matrices import DomainMatrix

from leansieve.algebra.linear import Fact
from leansieve.algebra.polynomials import Polynomial
from leansieve.search.squares.blocks import Array, Block
from leansieve.search.squares.inequality import Inequality, divided, multiplied

_MOST_TERMS = 90
_MOST_BITS = 500
"""Lean would take too long over a coefficient with more bits."""
_STRICT_COST = -1000
"""A strict claim needs a term that is never zero."""


class Term(NamedTuple):
    coefficient: Polynomial
    factors: tuple[Fact, ...]
    root: Polynomial

    def expanded(self) -> Polynomial:
        return multiplied(self.factors, self.coefficient * self.root**2)


def chosen_terms(
    inequality: Inequality,
    claim: Polynomial,
    blocks: Sequence[Block],
    roots: Sequence[Array],
    wanted: Array,
    deadline: float,
) -> list[Term] | None:
    """A linear program picks among these roots, and prefers the short ones."""
    ring, is_strict = claim.ring, inequality.claim.relation == "<"
    offered, columns, costs = [], [], []
    for block, vectors in zip(blocks, roots, strict=True):
        vectors = (block.basis @ vectors).astype(np.int64)
        vectors = vectors[:, vectors.any(0)]
        vectors //= np.gcd.reduce(vectors)
        offered += [(block, root) for root in vectors.T.tolist()]
        pairs = (vectors[:, None] * vectors[None]).reshape(-1, vectors.shape[1]).astype(float)
        columns.append(block.table.reshape(len(wanted), -1) @ pairs)
        costs.append(np.log1p(abs(vectors)).sum(0) ** 2)
    matrix, cost = np.hstack(columns), np.concatenate(costs)

    def term_at(place: int) -> Term:
        block, root = offered[place]
        found = ring(dict(zip(block.monomials, root, strict=True)))
        return Term(ring.one, block.factors, found if found.LC > 0 else -found)

    if is_strict:
        single = [at for at, (_, root) in enumerate(offered) if np.count_nonzero(root) == 1]
        cost[[place for place in single if _is_positive(term_at(place), inequality)]] = _STRICT_COST
    sizes = abs(matrix).max(0) + 1e-12
    limit = {"time_limit": max(deadline - time.monotonic(), 0)}
    found = linprog(cost, A_eq=matrix / sizes, b_eq=wanted / abs(wanted).max(), options=limit)
    if not found.success or len(used := np.flatnonzero(found.x > 1e-10)) > _MOST_TERMS:
        return None
    terms = _with_exact_coefficients(inequality, claim, [*map(term_at, used.tolist())])
    if terms and is_strict and not any(_is_positive(term, inequality) for term in terms):
        return None
    return terms


def _is_positive(term: Term, inequality: Inequality) -> bool:
    positive = [sign.polynomial for sign in inequality.signs if sign.relation == "<"]
    atoms = (atom for atom, n in zip(term.root.ring.gens, term.root.LM, strict=True) if n)
    factors = [*atoms, *(factor.polynomial for factor in term.factors)]
    return term.root.is_term and all(factor in positive for factor in factors)


def _with_exact_coefficients(
    inequality: Inequality, claim: Polynomial, terms: list[Term]
) -> list[Term] | None:
    columns = [
        divided(polynomial, inequality.equations)[1]
        for polynomial in (*(term.expanded() for term in terms), claim)
    ]
    rows: dict[object, dict[int, object]] = {}
    for place, column in enumerate(columns):
        for monomial, value in column.items():
            rows.setdefault(monomial, {})[place] = value
    shape = len(rows), len(columns)
    solved, pivots = DomainMatrix(dict(enumerate(rows.values())), shape, claim.ring.domain).rref()
    values = solved[:, len(terms)].to_list_flat()
    if len(terms) in pivots or any(
        weight < 0 or weight.denominator >> _MOST_BITS for weight in values
    ):
        return None
    return [
        terms[place]._replace(coefficient=claim.ring(value))
        for place, value in zip(pivots, values, strict=False)
        if value
    ]
