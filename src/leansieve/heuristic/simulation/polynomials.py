"""Terms multiplied out, as `ring` and `linarith` see them: whatever is no ring operation is an atom."""

from collections import defaultdict
from fractions import Fraction

from ...algebra.arithmetic import INTEGER, NATURAL
from ...syntax.formulas import Formula
from .goals import Goal, TooLargeError, plain

Number = int | Fraction
Polynomial = dict[int, Number]
"""A monomial packs its atoms' exponents into one number, so that adding two multiplies them."""

_BITS = 16
_MOST_COEFFICIENT = 2**1000
_MOST_EXPONENT = 24
_MOST_PRODUCTS = 300_000


def added(first: Polynomial, second: Polynomial, factor: Number = 1) -> Polynomial:
    found = dict(first)
    for monomial, value in second.items():
        found[monomial] = found.get(monomial, 0) + factor * value
    return {monomial: value for monomial, value in found.items() if value}


class Ring:
    """Numbers the atoms of one goal."""

    def __init__(self, goal: Goal, effort: int = 1) -> None:
        self._goal = goal
        self._products_left = effort * _MOST_PRODUCTS
        self.atoms: dict[Formula, int] = {}

    def times(self, first: Polynomial, second: Polynomial) -> Polynomial:
        self._products_left -= len(first) * len(second)
        if self._products_left < 0:
            raise TooLargeError
        found: Polynomial = defaultdict(int)
        for monomial, value in first.items():
            for other, factor in second.items():
                found[monomial + other] += value * factor
        # While each exponent's top bit is clear, a sum of two cannot spill into the next atom's.
        top_bits = ((1 << _BITS * len(self.atoms)) - 1) // ((1 << _BITS) - 1) << _BITS - 1
        for monomial, value in found.items():
            if (
                monomial & top_bits
                or max(abs(value.numerator), value.denominator) > _MOST_COEFFICIENT
            ):
                raise TooLargeError
        return {monomial: value for monomial, value in found.items() if value}

    def difference(self, relation: Formula) -> Polynomial:
        """The right side minus the left."""
        kind = self._goal.kind_of(relation)
        left, right = (self.expanded(side, kind) for side in relation.parts)
        return added(right, left, -1)

    def expanded(self, term: Formula, kind: float) -> Polynomial:
        head, parts = term
        if not parts and head.isascii() and head.replace(".", "").isdigit():
            if len(head) > 300:
                raise TooLargeError
            return added({}, {0: Fraction(head) if "." in head else int(head)})
        if head in (":", "↑") and parts:
            own = self._goal.kind_of(term if head == ":" else parts[0])
            return self.expanded(parts[0], own)
        if head == "neg" and parts:
            return added({}, self.expanded(parts[0], kind), -1)
        if head in ("+", "*") or (head == "-" and kind != NATURAL):
            left, right = (self.expanded(part, kind) for part in parts)
            sign = 1 if head == "+" else -1
            return self.times(left, right) if head == "*" else added(left, right, sign)
        if head == "/" and kind > INTEGER and set(below := self.expanded(parts[1], kind)) == {0}:
            return added({}, self.expanded(parts[0], kind), Fraction(1, below[0]))
        if head == "^" and parts[1].head.isdigit() and small_numeral(parts[1]) is None:
            raise TooLargeError
        if head == "^" and (exponent := small_numeral(parts[1])) is not None:
            base = self.expanded(parts[0], kind)
            found: Polynomial = {0: 1}
            for _ in range(exponent):
                found = self.times(found, base)
            return found
        return {1 << _BITS * self.atoms.setdefault(plain(term), len(self.atoms)): 1}

    def as_polynomial(self, atom: Formula) -> Polynomial:
        return {1 << _BITS * self.atoms[atom]: 1}


def small_numeral(term: Formula) -> int | None:
    is_small = term.head.isascii() and term.head.isdigit() and len(term.head) < 3
    return int(term.head) if is_small and int(term.head) <= _MOST_EXPONENT else None
