"""A goal as exact polynomials: one that is to be shown positive, and those known to be, or to be zero."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from math import comb, prod
from typing import NamedTuple

from leansieve.algebra.arithmetic import TooLargeError
from leansieve.algebra.factoring import comparison
from leansieve.algebra.formulas import Formula
from leansieve.algebra.linear import Fact, contradiction
from leansieve.algebra.polynomials import Polynomial, Ring, degree_of, height_of, printed

_MOST_DEGREE = 12
_MOST_ATOMS = 6
_MOST_MONOMIALS = 2000
_MOST_FACTS = 40
_MOST_SIGNS = 7
_LARGEST = 10**12
"""Floating point cannot work with larger coefficients."""


class Inequality(NamedTuple):
    claim: Fact
    signs: tuple[Fact, ...]
    """None of them follows from the others' products."""
    equations: tuple[Fact, ...]

    @classmethod
    def of(cls, claim: str, facts: Iterable[tuple[str, str]]) -> "Inequality | None":
        """Reads text as Lean prints it. `facts` are names and what they say."""
        wanted = comparison(claim)
        if not wanted or wanted[0].head == "=" or not (atoms := _atoms_of(wanted[1])):
            return None
        known = [(*found, name) for name, text in facts if (found := comparison(text))]
        # An equation may tie the claim's atoms to others, as that of a root does.
        for formula, difference, _ in known:
            if formula.head == "=" and (others := _atoms_of(difference)) & atoms:
                atoms = atoms | others if len(atoms | others) <= _MOST_ATOMS else atoms

        def fits(difference: Polynomial) -> bool:
            degree, is_moderate = degree_of(difference), height_of(difference) < _LARGEST
            is_small = (
                degree <= _MOST_DEGREE and comb(len(atoms) + degree, degree) <= _MOST_MONOMIALS
            )
            return is_moderate and is_small and degree > 0 and _atoms_of(difference) <= atoms

        if len(atoms) > _MOST_ATOMS or not fits(wanted[1]):
            return None
        ring = Ring(Formula(atom) for atom in atoms).one.ring
        read = [
            Fact(formula.head, difference.set_ring(ring), name)
            for formula, difference, name in known[:_MOST_FACTS]
            if fits(difference)
        ]
        equations = _eliminating([fact for fact in read if fact.relation == "="])
        signs = _independent([fact for fact in read if fact.relation != "="], equations)
        target = Fact(wanted[0].head, wanted[1].set_ring(ring))
        is_open = divided(target.polynomial, equations)[1]
        return cls(target, signs[:_MOST_SIGNS], equations) if is_open else None

    @property
    def linear_signs(self) -> list[Fact]:
        return [fact for fact in self.signs if degree_of(fact.polynomial) == 1]


def _atoms_of(polynomial: Polynomial) -> set[str]:
    degrees = zip(polynomial.ring.symbols, polynomial.degrees(), strict=True)
    return {atom.name for atom, degree in degrees if degree > 0}


def is_homogeneous(polynomial: Polynomial) -> bool:
    return len(set(map(sum, polynomial))) <= 1


def products(signs: Sequence[Fact], degree: int) -> Iterator[tuple[Fact, ...]]:
    """Yields the products of different facts, up to that degree."""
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
    for fact in sorted(equations, key=lambda equation: degree_of(equation.polynomial)):
        quotients, rest = divided(fact.polynomial, found)
        parts = [
            f"({printed(quotient)}) * {other.name}"
            for quotient, other in zip(quotients, found, strict=True)
            if quotient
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
        signs, key=lambda sign: (degree_of(sign.polynomial), len(sign.polynomial), sign.relation)
    ):
        if len(kept) < 2 * _MOST_SIGNS and not _follows(fact, kept, equations):
            kept.append(fact)
    for fact in kept[::-1]:
        if _follows(fact, others := [sign for sign in kept if sign is not fact], equations):
            kept = others
    return tuple(kept)


def _follows(fact: Fact, others: Sequence[Fact], equations: Sequence[Fact]) -> bool:
    positive = {
        sign.polynomial.LM for sign in others if sign.polynomial.is_term and sign.polynomial.LC > 0
    }
    atoms = fact.polynomial.ring.gens

    def is_evident(monomial: tuple[int, ...]) -> bool:
        return all(
            n % 2 == 0 or atom.LM in positive for atom, n in zip(atoms, monomial, strict=True)
        )

    if all(value > 0 and is_evident(monomial) for monomial, value in fact.polynomial.items()):
        return True
    one, degree = fact.polynomial.ring.one, min(degree_of(fact.polynomial), 2)
    known = (divided(multiplied(signs, one), equations)[1] for signs in products(others, degree))
    denial = Fact("<", -divided(fact.polynomial, equations)[1])
    with suppress(TooLargeError):
        return bool(contradiction([denial, *(Fact("≤", product) for product in known)]))
    return False
