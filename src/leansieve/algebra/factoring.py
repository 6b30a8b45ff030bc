"""Finds factors, squares and roots in claims that Lean has printed. Each is a guess for Lean to check."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from .arithmetic import INTEGER, TooLargeError
from .formulas import Formula, plain, printed_formula
from .polynomials import Polynomial, Ring, degree_of, printed

_LONGEST = 3000
_MOST_CHARACTERS = 300
_MOST_UNKNOWNS = 5
_MOST_DEGREE = 6
_EFFORT = 0.1
_UNREAD = re.compile(r"[∀∃∧∨→↔¬∑∏∫‖⌊⌈{]|⁻¹|\b(if|fun)\b")


@lru_cache(maxsize=1024)
def comparison(claim: str) -> tuple[Formula, Polynomial] | None:
    """Reads `a = b`, `a ≤ b` or `a < b` in a field, with `b - a`. A quotient of unknowns gives None."""
    if len(claim) > _LONGEST or _UNREAD.search(claim):
        return None
    if (formula := plain(printed_formula(claim))).head in ("=", "≤", "<"):
        with suppress(TooLargeError):
            ring = Ring([formula], effort=_EFFORT)
            if all(atom.head != "/" for atom in ring.atoms):
                return formula, ring.expanded(formula)
    return None


def _small_difference(claim: str) -> Polynomial | None:
    if len(claim) > _MOST_CHARACTERS or not (found := comparison(claim)):
        return None
    names = [symbol.name for symbol in found[1].ring.symbols]
    is_small = len(names) <= _MOST_UNKNOWNS and 0 < degree_of(found[1]) <= _MOST_DEGREE
    return found[1] if is_small and not any(name.startswith("(") for name in names) else None


def _in_whole_numbers(polynomial: Polynomial) -> str:
    return printed(polynomial.primitive()[1])


def factors(equation: str) -> list[str]:
    difference = _small_difference(equation)
    found = difference.factor_list()[1] if difference else []
    return [_in_whole_numbers(factor) for factor, _ in found]


def completed_squares(inequality: str, names: Sequence[str]) -> list[str]:
    """The terms to square: the repeated factors, and what completing the square gives for each name."""
    if not (rest := _small_difference(inequality)):
        return []
    found = [factor for factor, power in rest.factor_list()[1] if power > 1]
    unknowns = dict(zip(map(str, rest.ring.symbols), rest.ring.gens, strict=True))
    for unknown in filter(None, map(unknowns.get, names)):
        square, linear = rest.coeff_wrt(unknown, 2), rest.coeff_wrt(unknown, 1)
        if rest.degree(unknown) == 2 and square.is_ground:
            found.append(unknown + linear.quo_ground(2 * square.LC))
            rest -= square * found[-1] ** 2
    return list(dict.fromkeys(map(_in_whole_numbers, found)))


def root_of(equation: str, name: str, facts: Sequence[str]) -> str | None:
    """Solves an equation of whole numbers that is linear in `name`. `facts` are equations that hold."""
    texts = [text if len(text) <= _MOST_CHARACTERS else "" for text in (equation, *facts)]
    with suppress(TooLargeError):
        wanted, *known = (_powers_split(printed_formula(text)) for text in texts)
        known = [formula for formula in known if formula.head == "="]
        ring = Ring([wanted, *known], lambda _: INTEGER, _EFFORT)
        if wanted.head == "=" and (unknown := ring.atoms.get(Formula(name))):
            root = _root(ring.expanded(wanted), unknown, list(map(ring.expanded, known)))
            return root if root and name not in re.findall(r"[\w']+", root) else None
    return None


def _root(zero: Polynomial, unknown: Polynomial, zeros: list[Polynomial]) -> str | None:
    if zero.degree(unknown) != 1:
        return None
    factor, multiple = zero.coeff_wrt(unknown, 1), -zero.coeff_wrt(unknown, 0)
    # A combination of the facts may be what is missing for an exact division.
    if useful := [(other, rest) for other in zeros if (rest := other.rem(factor))]:
        shares = multiple.rem(factor).div([rest for _, rest in useful])[0]
        multiple -= sum(share * other for share, (other, _) in zip(shares, useful, strict=False))
    quotient, rest = multiple.div(factor)
    denominator, numerator = quotient.clear_denoms()
    text = re.sub(r"^-", "0 - ", printed(numerator))
    return None if rest else text if denominator == 1 else f"({text}) / {denominator}"


def _powers_split(term: Formula) -> Formula:
    """Writes `2 ^ (n + 1)` as `2 ^ n * 2 ^ 1`, which shares an atom with an induction hypothesis."""
    head, parts = term.head, tuple(map(_powers_split, term.parts))
    if head == "^" and parts[1].parts:
        exponent = Ring(parts[1:], lambda _: INTEGER, _EFFORT).expanded(parts[1])
        if not exponent.is_ground and 0 <= (steps := exponent.coeff(1)) <= _MOST_DEGREE:
            exponents = printed_formula(printed(exponent - steps)), Formula(str(steps))
            return Formula("*", tuple(Formula("^", (parts[0], power)) for power in exponents))
    return Formula(head, parts)
