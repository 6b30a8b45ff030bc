"""Solves a printed equation for one unknown. The answer is only a guess for Lean to check."""

from collections.abc import Sequence
from typing import Any

import sympy

from leansieve.search.builtin.view import bracketed
from leansieve.text.brackets import split_at_last

_MAX_CHARACTERS = 300
_MAX_DEGREE = 8

Polynomial = Any


def solve(equation: str, unknown: str, facts: Sequence[str]) -> str | None:
    """For an equation linear in `unknown`, given equations that hold."""
    difference, symbol = _difference(equation), sympy.Symbol(unknown)
    if difference is None:
        return None
    factor = difference.coeff(symbol)
    rest = sympy.expand(factor * symbol - difference)
    if factor == 0 or any(unknown in atom.name for atom in (rest + factor).free_symbols):
        return None
    if factor.could_extract_minus_sign():
        factor, rest = -factor, -rest
    if factor.is_number:
        return _printed(rest / factor)
    known = [zero for zero in map(_difference, facts) if zero is not None]
    quotient = _quotient(rest, factor, known)
    return None if quotient is None else _printed(quotient)


def _quotient(multiple: Polynomial, factor: Polynomial, zeros: list[Polynomial]) -> Polynomial:
    """Subtracts the combination of `zeros` that makes the division exact; None without one."""
    atoms = sorted(sympy.Tuple(multiple, factor, *zeros).free_symbols, key=str)

    def divided(dividend: Polynomial, divisors: list[Polynomial]) -> tuple[list[Any], Any]:
        shares, rest = sympy.reduced(dividend, divisors, *atoms, domain="QQ")
        return shares or [0] * len(divisors), rest

    useful = [(part, rest) for part in zeros if (rest := divided(part, [factor])[1]) != 0]
    if useful:
        shares, _ = divided(divided(multiple, [factor])[1], [rest for _, rest in useful])
        multiple -= sum(share * part for share, (part, _) in zip(shares, useful, strict=True))
    (quotient,), left = divided(sympy.expand(multiple), [factor])
    return quotient if left == 0 else None


def _difference(equation: str) -> Polynomial:
    sides = split_at_last(equation, "=")
    if sides is None or len(equation) > _MAX_CHARACTERS:
        return None
    return sympy.expand(parsed(sides[0]) - parsed(sides[2]))


def parsed(text: str) -> Polynomial:
    """Whatever is not a sum, product or power is an atom."""
    if parts := split_at_last(text, "+-"):
        return parsed(parts[0]) + parsed(parts[2]) * (1 if parts[1] == "+" else -1)
    if parts := split_at_last(text, "*/%"):
        is_product = parts[1] == "*"
        return parsed(parts[0]) * parsed(parts[2]) if is_product else sympy.Symbol(f"({text})")
    if text.startswith("-"):
        return -parsed(text[1:])
    if parts := split_at_last(text, "^"):
        steps, open_part = sympy.expand(parsed(parts[2])).as_coeff_Add()
        if not 0 <= steps <= _MAX_DEGREE:
            return sympy.Symbol(text)
        power = (
            sympy.Symbol(f"{parts[0]} ^ {bracketed(_printed(open_part))}") if open_part != 0 else 1
        )
        return power * parsed(parts[0]) ** steps
    if text.isascii() and text.isdigit():
        return sympy.Integer(text)
    if text.startswith("(") and text.endswith(")"):
        return parsed(text[1:-1])
    return sympy.Symbol(text)


def _printed(polynomial: Polynomial) -> str:
    """Additions before subtractions and one division last, as natural numbers need."""
    numerator, denominator = sympy.fraction(sympy.together(polynomial))
    signed = []
    for term in sympy.expand(numerator).as_ordered_terms():
        number, rest = term.as_coeff_Mul()
        powers = sorted(rest.as_powers_dict().items(), key=str) if rest != 1 else []
        parts = [str(atom) for atom, times in powers for _ in range(times)]
        parts = [str(abs(number)), *parts] if abs(number) != 1 or not parts else parts
        signed.append((bool(number < 0), " * ".join(parts)))
    text = " + ".join(part for minus, part in signed if not minus) or "0"
    text += "".join(f" - {part}" for minus, part in signed if minus)
    return text if denominator == 1 else f"{bracketed(text)} / {denominator}"
