"""`positivity`: a term's sign, from its shape and from facts that bound its parts by numerals."""

import math

from ...algebra.arithmetic import NATURAL, is_numeral, small_numeral
from ...algebra.formulas import Formula, plain
from .goals import ZERO, Goal

NONNEGATIVE, NONZERO = 1, 2
POSITIVE = NONNEGATIVE | NONZERO


def _numeral(term: Formula) -> float:
    """NaN for any other term."""
    head, parts = term
    if head == "/" and (below := _numeral(parts[1])):
        return _numeral(parts[0]) / below
    return float(head) if is_numeral(term) else math.nan


class Signs:
    def __init__(self, goal: Goal) -> None:
        self._naturals = {name for name, kind in goal.variables if kind == "ℕ"}
        self._stated: dict[Formula, int] = {}
        for _, fact in goal.facts:
            self._note(plain(fact))

    def _note(self, fact: Formula) -> None:
        head, parts = fact
        found: list[tuple[Formula, int]] = []
        if head in ("<", "≤", "="):
            for low, high in (parts, parts[::-1])[: 1 + (head == "=")]:
                if (bound := _numeral(low)) >= 0:
                    found.append((high, POSITIVE if bound or head == "<" else NONNEGATIVE))
            if head != "=":
                found.append((Formula("-", parts[::-1]), POSITIVE if head == "<" else NONNEGATIVE))
        elif head == "¬" and parts and parts[0].head == "=":
            sides = parts[0].parts
            found += [(side, NONZERO) for side in sides if ZERO in sides]
            found += [(Formula("-", pair), NONZERO) for pair in (sides, sides[::-1])]
        for term, sign in found:
            self._stated[term] = self._stated.get(term, 0) | sign

    def of(self, term: Formula) -> int:
        """`term` must be plain."""
        if (value := _numeral(term)) >= 0:
            return POSITIVE if value else NONNEGATIVE
        return self._stated.get(term, 0) | self._by_shape(term)

    def _by_shape(self, term: Formula) -> int:
        head, parts = term
        if not parts:
            return POSITIVE if head == "π" else NONNEGATIVE * (head in self._naturals)
        first, last = self.of(parts[0]), self.of(parts[-1]) if parts[1:] else 0
        if head == "+":
            return first | last if first & last & NONNEGATIVE else 0
        if head in ("*", "/", "min"):
            return first & last
        if head == "max":
            return max(first * (first & NONNEGATIVE), last * (last & NONNEGATIVE))
        if head == "^":
            exponent = small_numeral(parts[1])
            return first | NONNEGATIVE * (exponent is not None and exponent % 2 == 0)
        if head in ("abs", "sqrt"):
            return NONNEGATIVE | (first if head == "abs" or first == POSITIVE else 0)
        return POSITIVE if head in ("exp", "factorial") else 0


def positivity(goal: Goal) -> bool:
    head, parts = plain(goal.claim)
    if head == "¬" and parts and parts[0].head == "=":
        head, parts = "≠", tuple(sorted(parts[0].parts, key=lambda side: side != ZERO))
    wanted = {"<": POSITIVE, "≤": NONNEGATIVE, "≠": NONZERO}.get(head)
    if wanted is None or parts[0] != ZERO:
        return False
    sign = Signs(goal).of(parts[1]) | NONNEGATIVE * (goal.kind_of(goal.claim) == NATURAL)
    return sign & wanted == wanted
