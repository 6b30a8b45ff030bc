"""Factors and squares of printed polynomials. They are only guesses for Lean to check."""

import re
from collections.abc import Sequence
from typing import Any

import sympy

from leansieve.syntax.brackets import split_at_last

_MOST_CHARACTERS = 200
_MOST_UNKNOWNS = 5
_MOST_DEGREE = 6


def _parsed(text: str) -> Any:
    """Raises ValueError for anything but a polynomial of a small degree."""
    if parts := split_at_last(text, "+-"):
        return _parsed(parts[0]) + _parsed(parts[2]) * (1 if parts[1] == "+" else -1)
    if parts := split_at_last(text, "*/"):
        right = _parsed(parts[2]) if parts[1] == "*" else sympy.Rational(1, int(parts[2]) or 1)
        return _parsed(parts[0]) * right
    if text.startswith("-"):
        return -_parsed(text[1:])
    if parts := split_at_last(text, "^"):
        base = _parsed(parts[0])
        if (
            int(parts[2]) * (0.1 if base.is_number else max(sympy.total_degree(base), 1))
            > _MOST_DEGREE
        ):
            raise ValueError
        return base ** int(parts[2])
    if text.startswith("(") and text.endswith(")"):
        return _parsed(text[1:-1])
    if not re.fullmatch(r"[\w']+", text):
        raise ValueError
    return sympy.Integer(int(text)) if text[0].isdigit() else sympy.Symbol(text)


def _difference(claim: str, relations: str) -> Any:
    """The greater side minus the lesser, or 0 if they are no small polynomials."""
    parts = split_at_last(claim, relations)
    try:
        if parts and len(claim) <= _MOST_CHARACTERS:
            found = (_parsed(parts[2]) - _parsed(parts[0])) * (-1 if parts[1] in "≥>" else 1)
            if len(found.free_symbols) <= _MOST_UNKNOWNS:
                return sympy.expand(found)
    except ValueError:
        pass
    return sympy.Integer(0)


def _printed(polynomial: Any) -> str:
    whole = polynomial.as_content_primitive()[1]
    return str(whole).replace("**", " ^ ").replace("*", " * ")


def factors(equation: str) -> list[str]:
    difference = _difference(equation, "=")
    return (
        [] if difference.is_number else [_printed(f) for f, _ in sympy.factor_list(difference)[1]]
    )


def completed_squares(inequality: str, names: Sequence[str]) -> list[str]:
    """What to square: the repeated factors, or what completing the square gives, name by name."""
    rest = _difference(inequality, "≤<≥>")
    if rest.is_number:
        return []
    found = [factor for factor, power in sympy.factor_list(rest)[1] if power > 1]
    for symbol in map(sympy.Symbol, names):
        square, linear = rest.coeff(symbol, 2), rest.coeff(symbol, 1)
        if sympy.degree(rest, symbol) == 2 and square.is_number:
            found.append(sympy.expand(symbol + linear / (2 * square)))
            rest = sympy.expand(rest - square * found[-1] ** 2)
    return list(dict.fromkeys(map(_printed, found)))
