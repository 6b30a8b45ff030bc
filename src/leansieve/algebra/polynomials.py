"""Multiplies terms out exactly, as `ring` does. Whatever is no ring operation is an atom."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

from sympy import QQ, ZZ, Symbol
from sympy.polys.rings import PolyRing

from .arithmetic import INTEGER, NATURAL, REAL, TooLargeError, is_numeral, small_numeral
from .formulas import RELATIONS, Formula, plain, spelled

Polynomial = Any
"""An element of one of sympy's rings. It maps tuples of exponents to exact fractions."""
Typing = Callable[[Formula], float]
"""Gives a term's type of number, on which the meaning of `-` and `/` depends."""

_MOST_COEFFICIENT = 2**1000
_MOST_DIGITS = 300
_MOST_DEGREE = 2**15
_MOST_PRODUCTS = 300_000


class Ring:
    """The polynomials in the atoms of some terms. `effort` multiplies the limit on its work."""

    def __init__(
        self, terms: Iterable[Formula], kind_of: Typing = lambda _: REAL, effort: float = 1
    ) -> None:
        self._kind_of, self._products_left = kind_of, effort * _MOST_PRODUCTS
        self._ring, self.atoms = _CONSTANTS, dict[Formula, Polynomial]()
        names = {atom: spelled(atom) for term in terms for atom in self._atoms(term, kind_of(term))}
        # Compound atoms come first, so that dividing by `√a ^ 2 = a` and the like removes them.
        order = sorted(names, key=lambda atom: (-len(names[atom]), names[atom]))
        self._ring = PolyRing([Symbol(names[atom]) for atom in order], QQ, "grlex")
        self.atoms = dict(zip(order, self._ring.gens, strict=True))
        self.one: Polynomial = self._ring.one

    def _operands(self, term: Formula, kind: float) -> list[tuple[Formula, float]] | None:
        """The terms that a ring operation works on, with their types. An atom gives None."""
        head, parts = term
        if not parts:
            return [] if is_numeral(term) else None
        if head in (":", "↑"):
            return [(parts[0], self._kind_of(term if head == ":" else parts[0]))]
        if head == "^":
            return [(parts[0], kind)] if parts[1].head.isdigit() else None
        if head == "/":
            is_constant = kind > INTEGER and not any(self._atoms(parts[1], kind))
            is_ring = is_constant and bool(self.expanded(parts[1], kind))
        else:
            is_ring = head in ("neg", "+", "*", *RELATIONS) or (head == "-" and kind != NATURAL)
        return [(part, kind) for part in parts] if is_ring else None

    def _atoms(self, term: Formula, kind: float) -> Iterator[Formula]:
        if (operands := self._operands(term, kind)) is None:
            yield plain(term)
        for operand in operands or ():
            yield from self._atoms(*operand)

    def expanded(self, term: Formula, kind: float | None = None) -> Polynomial:
        """A comparison gives its right side minus its left."""
        operands = self._operands(term, self._kind_of(term) if kind is None else kind)
        if operands is None:
            return self.atoms[plain(term)]
        if not operands:
            if len(term.head) > _MOST_DIGITS:
                raise TooLargeError
            return self._ring(QQ(*Fraction(term.head).as_integer_ratio()))
        values = [self.expanded(*operand) for operand in operands]
        head, first, last = term.head, values[0], values[-1]
        if head == "^":
            if (exponent := small_numeral(term.parts[1])) is None:
                raise TooLargeError
            return reduce(self._times_in_bounds, [first] * exponent, self._ring.one)
        if head in ("*", "/"):
            return self._times_in_bounds(first, last) if head == "*" else first.quo_ground(last.LC)
        if head in ("+", "-"):
            return first + last if head == "+" else first - last
        return last - first if head in RELATIONS else -first if head == "neg" else first

    def _times_in_bounds(self, first: Polynomial, second: Polynomial) -> Polynomial:
        product = self.times(first, second)
        if degree_of(product) > _MOST_DEGREE or height_of(product) > _MOST_COEFFICIENT:
            raise TooLargeError
        return product

    def times(self, first: Polynomial, second: Polynomial) -> Polynomial:
        self._products_left -= len(first) * len(second)
        if self._products_left < 0:
            raise TooLargeError
        return first * second


_CONSTANTS = PolyRing([], QQ, "grlex")


def in_integers(polynomial: Polynomial) -> Polynomial:
    """Its least positive multiple with whole coefficients, which multiply much faster."""
    return polynomial.clear_denoms()[1].set_ring(polynomial.ring.clone(domain=ZZ))


def degree_of(polynomial: Polynomial) -> int:
    return int(max(map(sum, polynomial), default=0))


def height_of(polynomial: Polynomial) -> int:
    """The largest numerator or denominator."""
    sizes = (max(abs(value.numerator), value.denominator) for value in polynomial.values())
    return int(max(sizes, default=0))


def printed(polynomial: Polynomial) -> str:
    """Spells it for Lean. Additions come before subtractions, as natural numbers need."""
    text = ""
    for monomial, value in sorted(polynomial.terms(), key=lambda term: term[1] < 0):
        powers = zip(polynomial.ring.symbols, monomial, strict=True)
        factors = [atom.name + f" ^ {power}" * (power > 1) for atom, power in powers if power]
        number = [str(abs(value)).replace("/", " / ")] if abs(value) != 1 or not factors else []
        text += (" - " if value < 0 else " + ") + " * ".join([*number, *factors])
    return f"-{text[3:]}" if text.startswith(" -") else text[3:] or "0"
