"""Writes a claim as an exact sum of squares times known signs."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leansieve.algebra.polynomials import Polynomial, degree_of
from leansieve.search.squares.blocks import Array, Block, blocks_for
from leansieve.search.squares.gram import grams_for, narrowed
from leansieve.search.squares.inequality import Inequality, divided, is_homogeneous
from leansieve.search.squares.terms import Term, chosen_terms

_NARROWINGS = 6
_PRECISIONS = (2, 6, 30, 300)


class Power(NamedTuple):
    base: Polynomial
    exponent: int


class Certificate(NamedTuple):
    """The claim times `multiplier` is the sum of the terms and of the equations times `quotients`."""

    multiplier: Power
    """Its base is positive."""
    terms: list[Term]
    quotients: list[Polynomial]


def certificate_for(inequality: Inequality, deadline: float) -> Certificate | None:
    for multiplier, more in _shapes(inequality):
        if time.monotonic() >= deadline:
            break
        claim = inequality.claim.polynomial * multiplier.base**multiplier.exponent
        blocks, wanted = blocks_for(inequality, claim, degree_of(claim) + more)
        if blocks and (terms := _terms(inequality, claim, blocks, wanted, deadline)):
            rest = claim - sum(term.expanded() for term in terms)
            return Certificate(multiplier, terms, divided(rest, inequality.equations)[0])
    return None


def _shapes(inequality: Inequality) -> Iterator[tuple[Power, int]]:
    """Multipliers of the claim, each with how far the sum's degree may exceed their product's."""
    claim, linear = inequality.claim.polynomial, inequality.linear_signs
    given = (fact.polynomial for fact in (*inequality.signs, *inequality.equations))
    has_scale = not all(map(is_homogeneous, given))
    yield from ((Power(claim.ring.one, 0), more) for more in range(3 if has_scale else 1))
    total = sum((fact.polynomial for fact in linear), claim.ring.zero)
    if not has_scale and is_homogeneous(claim):
        if total and any(fact.relation == "<" for fact in linear):
            yield from ((Power(total, exponent), 0) for exponent in (1, 2))
    elif degree_of(total):
        yield from ((Power(1 + total, exponent), 0) for exponent in (1, 2))
    else:
        yield Power(1 + sum(atom**2 for atom in claim.ring.gens), 1), 0


def _terms(
    inequality: Inequality, claim: Polynomial, blocks: list[Block], wanted: Array, deadline: float
) -> list[Term] | None:
    """Short roots are tried first, as they make the shortest proofs."""
    for _ in range(_NARROWINGS):
        roots = [_with_pairs(np.eye(block.basis.shape[1])) for block in blocks]
        if terms := chosen_terms(inequality, claim, blocks, roots, wanted, deadline):
            return terms
        if (left := deadline - time.monotonic()) <= 0 or not (
            grams := grams_for(blocks, wanted, left)
        ):
            return None
        # With a margin, rounding the roots leaves an error that their sums and differences can take up.
        for precision in _PRECISIONS if grams.margin else ():
            factors = (_rounded_factor(gram, precision) for gram in grams.matrices)
            roots = [
                np.hstack([known, _with_pairs(more)])
                for known, more in zip(roots, factors, strict=True)
            ]
            if terms := chosen_terms(inequality, claim, blocks, roots, wanted, deadline):
                return terms
        if grams.margin:
            break
        if not (
            blocks := [
                narrow for narrow in map(narrowed, blocks, grams.moments) if narrow.basis.size
            ]
        ):
            break
    return None


def _with_pairs(columns: Array) -> Array:
    first, second = (columns[:, places] for places in np.triu_indices(columns.shape[1], 1))
    return np.hstack([columns, first - second, first + second])


def _rounded_factor(gram: Array, precision: int) -> Array:
    factor = np.linalg.cholesky(gram)
    return np.round(precision * factor / abs(factor).max(0))
