"""Reads printed polynomials, and finds their factors and squares. All are guesses for Lean to check."""

import operator
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy

from leansieve.text.brackets import split_at_last

Polynomial = Any
"""An element of one of sympy's rings. It maps tuples of exponents to fractions."""

_MOST_CHARACTERS = 200
_MOST_UNKNOWNS = 5
_MOST_DEGREE = 6
_LONGEST = 3000
_BITS_TO_A_DEGREE = 40
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MIRRORED = {"≥": "≤", ">": "<"}
_UNREAD = re.compile(r"[∀∃∧∨→↔¬∑∏∫‖⌊⌈{]|\b(if|fun)\b")
_OPENING_BARS = re.compile(r"(?<![^\s(√-])\|+")


def _parsed(text: str, most_degree: int) -> Any:
    """Whatever is no ring operation is an atom. Raises ValueError for a quotient or a high degree."""
    if parts := split_at_last(text, "+-") or split_at_last(text, "*/"):
        left = _parsed(parts[0], most_degree)
        if parts[1] == "/":
            return left * sympy.Rational(1, int(parts[2]) or 1)
        return _OPERATIONS[parts[1]](left, _parsed(parts[2], most_degree))
    if text.startswith("-"):
        return -_parsed(text[1:], most_degree)
    if (parts := split_at_last(text, "^")) and parts[2].isdecimal():
        base = _parsed(parts[0], most_degree)
        size = (
            (base.p * base.q).bit_length() / _BITS_TO_A_DEGREE
            if base.is_number
            else degree_at_most(base)
        )
        if int(parts[2]) * size > most_degree:
            raise ValueError
        return base ** int(parts[2])
    if text.startswith("(") and text.endswith(")"):
        return _parsed(text[1:-1], most_degree)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        return sympy.Rational(text)
    if not text or "⁻¹" in text:
        raise ValueError
    return sympy.Symbol(text if _is_name(text) else f"({text})")


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w']+", text))


def degree_at_most(term: Any) -> int:
    """Multiplying out would take too long."""
    if term.is_Pow:
        return degree_at_most(term.base) * int(term.exp)
    degrees = [*map(degree_at_most, term.args)] or [int(term.is_Symbol)]
    return max(degrees) if term.is_Add else sum(degrees)


@lru_cache(maxsize=1024)
def comparison(claim: str, most_degree: int) -> tuple[str, Any] | None:
    """As `0 relation term`, where the relation is `=`, `≤` or `<`."""
    if len(claim) > _LONGEST or _UNREAD.search(claim):
        return None
    claim = _OPENING_BARS.sub(lambda bars: "(abs (" * len(bars[0]), claim).replace("|", "))")
    if not (parts := split_at_last(claim, "=≤<≥>")):
        return None
    try:
        term = _parsed(parts[2], most_degree) - _parsed(parts[0], most_degree)
    except (ValueError, RecursionError):
        return None
    if degree_at_most(term) > most_degree:
        return None
    return _MIRRORED.get(parts[1], parts[1]), -term if parts[1] in _MIRRORED else term


def _difference(claim: str) -> Any:
    """The greater side minus the lesser, or 0 if they are no small polynomials."""
    found = comparison(claim, _MOST_DEGREE) if len(claim) <= _MOST_CHARACTERS else None
    names = [own.name for own in found[1].free_symbols] if found else []
    is_small = len(names) <= _MOST_UNKNOWNS and all(map(_is_name, names))
    return sympy.expand(found[1] if found and is_small else 0)


def printed(polynomial: Polynomial) -> str:
    """As Lean reads it."""
    text = ""
    for monomial, value in polynomial.terms():
        powers = zip(polynomial.ring.symbols, monomial, strict=True)
        factors = [atom.name + f" ^ {power}" * (power > 1) for atom, power in powers if power]
        number = [str(abs(value)).replace("/", " / ")] if abs(value) != 1 or not factors else []
        text += (" - " if value < 0 else " + ") + " * ".join([*number, *factors])
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


def _in_whole_numbers(term: Any) -> str:
    return printed(sympy.sring(term.as_content_primitive()[1], domain="QQ")[1])


def factors(equation: str) -> list[str]:
    difference = _difference(equation)
    found = [] if difference.is_number else sympy.factor_list(difference)[1]
    return [_in_whole_numbers(factor) for factor, _ in found]


def completed_squares(inequality: str, names: Sequence[str]) -> list[str]:
    """What to square: the repeated factors, or what completing the square gives, name by name."""
    rest = _difference(inequality)
    if rest.is_number:
        return []
    found = [factor for factor, power in sympy.factor_list(rest)[1] if power > 1]
    for symbol in map(sympy.Symbol, names):
        square, linear = rest.coeff(symbol, 2), rest.coeff(symbol, 1)
        if sympy.degree(rest, symbol) == 2 and square.is_number:
            found.append(sympy.expand(symbol + linear / (2 * square)))
            rest = sympy.expand(rest - square * found[-1] ** 2)
    return list(dict.fromkeys(map(_in_whole_numbers, found)))
