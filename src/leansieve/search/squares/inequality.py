"""A goal as exact polynomials: one that is to be shown positive, and those known to be, or to be zero."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.optimize import nnls

from leansieve.search.mathlib.polynomials import Polynomial, comparison, degree_at_most, printed

_MOST_DEGREE = 12
_MOST_ATOMS = 6
_MOST_MONOMIALS = 2000
_MOST_FACTS = 40
_MOST_SIGNS = 7
_LARGEST = 10**12


class Fact(NamedTuple):
    """Says `0 relation polynomial`."""

    relation: str
    polynomial: Polynomial
    name: str = ""


class Inequality(NamedTuple):
    claim: Fact
    signs: tuple[Fact, ...]
    """None of them follows from the others' products."""
    equations: tuple[Fact, ...]

    @classmethod
    def of(cls, claim: str, facts: Iterable[tuple[str, str]]) -> "Inequality | None":
        """From text as Lean prints it. `facts` are names and what they say."""
        wanted = comparison(claim, _MOST_DEGREE)
        if not wanted or wanted[0] == "=" or not (atoms := wanted[1].free_symbols):
            return None
        known = [(*own, name) for name, text in facts if (own := comparison(text, _MOST_DEGREE))]
        # An equation may tie the claim's atoms to others, as that of a root does.
        for relation, term, _ in known:
            if relation == "=" and term.free_symbols & atoms:
                atoms = more if len(more := atoms | term.free_symbols) <= _MOST_ATOMS else atoms

        def fits(term: Any) -> bool:
            monomials = comb(len(atoms) + degree_at_most(term), len(atoms))
            return bool(term.free_symbols <= atoms) and monomials <= _MOST_MONOMIALS

        if len(atoms) > _MOST_ATOMS or not fits(wanted[1]):
            return None
        ring = sympy.ring(sorted(atoms, key=lambda own: (-len(own.name), own.name)), "QQ", "grlex")
        read = [
            Fact(relation, ring[0](term), name)
            for relation, term, name in known[:_MOST_FACTS]
            if fits(term)
        ]
        read = [fact for fact in read if degree_of(fact.polynomial) and _is_moderate(fact)]
        equations = _eliminating([fact for fact in read if fact.relation == "="])
        signs = _independent([fact for fact in read if fact.relation != "="], equations)
        target = Fact(wanted[0], ring[0](wanted[1]))
        is_open = _is_moderate(target) and divided(target.polynomial, equations)[1]
        return cls(target, signs[:_MOST_SIGNS], equations) if is_open else None

    @property
    def linear_signs(self) -> list[Fact]:
        return [fact for fact in self.signs if degree_of(fact.polynomial) == 1]


def _is_moderate(fact: Fact) -> bool:
    """Whether floating point can work with its numbers."""
    return all(
        max(abs(own.numerator), own.denominator) < _LARGEST for own in fact.polynomial.values()
    )


def degree_of(polynomial: Polynomial) -> int:
    return int(max(map(sum, polynomial), default=0))


def is_homogeneous(polynomial: Polynomial) -> bool:
    return len(set(map(sum, polynomial))) <= 1


def products(signs: Sequence[Fact], degree: int) -> Iterator[tuple[Fact, ...]]:
    """Of different facts, up to that degree."""
    for count in range(5):
        for chosen in combinations(signs, count):
            if sum(degree_of(fact.polynomial) for fact in chosen) <= degree:
                yield chosen


def multiplied(facts: Iterable[Fact], first: Polynomial) -> Polynomial:
    return prod((fact.polynomial for fact in facts), start=first)


def divided(
    polynomial: Polynomial, equations: Sequence[Fact]
) -> tuple[list[Polynomial], Polynomial]:
    """A quotient for each equation, and the remainder."""
    divisors = [fact.polynomial for fact in equations]
    quotients, rest = polynomial.div(divisors) if divisors else ([], polynomial)
    return quotients or [polynomial.ring.zero] * len(divisors), rest


def _eliminating(equations: list[Fact]) -> tuple[Fact, ...]:
    """Each is rid of the simpler ones' leading monomials. Its name then says how."""
    found: list[Fact] = []
    for fact in sorted(equations, key=lambda own: degree_of(own.polynomial)):
        quotients, rest = divided(fact.polynomial, found)
        parts = [
            f"({printed(own)}) * {other.name}"
            for own, other in zip(quotients, found, strict=True)
            if own
        ]
        if degree_of(rest):
            found.append(
                Fact("=", rest, f"({' - '.join([fact.name, *parts])})" if parts else fact.name)
            )
    return tuple(found)


def _independent(signs: list[Fact], equations: Sequence[Fact]) -> tuple[Fact, ...]:
    """Provers state many facts such as `0 < a * b`, and each would double the search."""
    kept: list[Fact] = []
    for fact in sorted(
        signs, key=lambda own: (degree_of(own.polynomial), len(own.polynomial), own.relation)
    ):
        if len(kept) < 2 * _MOST_SIGNS and not _follows(fact, kept, equations):
            kept.append(fact)
    for fact in kept[::-1]:
        if _follows(fact, others := [own for own in kept if own is not fact], equations):
            kept = others
    return tuple(kept)


def _follows(fact: Fact, others: Sequence[Fact], equations: Sequence[Fact]) -> bool:
    positive = {
        own.polynomial.LM for own in others if own.polynomial.is_term and own.polynomial.LC > 0
    }
    atoms = fact.polynomial.ring.gens

    def is_evident(monomial: tuple[int, ...]) -> bool:
        return all(n % 2 == 0 or own.LM in positive for own, n in zip(atoms, monomial, strict=True))

    if all(value > 0 and is_evident(monomial) for monomial, value in fact.polynomial.items()):
        return True
    one, degree = fact.polynomial.ring.one, min(degree_of(fact.polynomial), 2)
    columns = [multiplied(own, one) for own in products(others, degree)]
    matrix = as_matrix([divided(own, equations)[1] for own in (*columns, fact.polynomial)])
    return bool(nnls(matrix[:, :-1], matrix[:, -1])[1] < 1e-9)


def as_matrix(polynomials: Sequence[Polynomial]) -> Any:
    """A column for each, and a row for each monomial."""
    monomials = dict.fromkeys(monomial for own in polynomials for monomial in own)
    rows = {monomial: row for row, monomial in enumerate(monomials)}
    matrix = np.zeros((len(rows), len(polynomials)))
    for column, own in enumerate(polynomials):
        matrix[[rows[monomial] for monomial in own], column] = [*map(float, own.values())]
    return matrix
