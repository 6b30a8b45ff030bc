"""Evaluates formulas at many points at once, with Lean's conventions, such as `x / 0 = 0`.

A truth is 1 or 0 where it is sure, and in between where it is not. NaN stands for an unknown number.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .formulas import NUMBER_TYPES, RELATIONS, Formula

Values = NDArray[np.float64]

NATURAL, INTEGER, RATIONAL, REAL = range(len(NUMBER_TYPES))
UNSURE = 0.5
_CAST = 0.5
"""As a type: `↑n` is printed without saying whether it is an integer or a real."""
_NO_TYPE = -1
_MOST_EXPONENT = 24
_EXACT = 2.0**53
_TOLERANCE = 1e-9
_FACTORIALS = np.array([*(math.factorial(n) for n in range(19)), np.nan])
_IS_PRIME = np.array(
    [n > 1 and all(n % d for d in range(2, math.isqrt(n) + 1)) for n in range(999)]
)


class TooLargeError(Exception):
    """A computation gives up, so that its time is bounded on any text."""


class Variable(NamedTuple):
    kind: int
    values: Values


Points = Mapping[str, Variable]


def is_numeral(term: Formula) -> bool:
    return term.head.isascii() and term.head.replace(".", "", 1).isdigit()


def small_numeral(term: Formula) -> int | None:
    """The value of an exponent that is small enough to multiply out."""
    is_small = term.head.isascii() and term.head.isdigit() and len(term.head) < 3
    return int(term.head) if is_small and int(term.head) <= _MOST_EXPONENT else None


def _factorial(n: Values) -> Any:
    return _FACTORIALS[np.nan_to_num(np.clip(n, 0, 19), nan=19).astype(int)]


def _whole(function: Callable[[Any, Any], Any]) -> Callable[[Values, Values], Any]:
    return lambda a, b: function(*(np.nan_to_num(x).astype(np.int64) for x in (a, b))) + 0 * (a + b)


_ON_REALS: dict[str, Callable[..., Any]] = {
    "sqrt": lambda x: np.sqrt(np.maximum(x, 0)),
    "log": lambda x: np.log(np.where(x == 0, 1, abs(x))),
    "exp": np.exp, "sin": np.sin, "cos": np.cos, "tan": np.tan,
}  # fmt: skip
_ON_NATURALS: dict[str, Callable[..., Any]] = {
    "factorial": _factorial,
    "gcd": _whole(np.gcd),
    "lcm": lambda a, b: abs(a * b) / np.maximum(_whole(np.gcd)(a, b), 1),
    "choose": lambda n, k: np.where(k > n, 0, _factorial(n) / _factorial(k) / _factorial(n - k)),
}
_ON_ANY: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "neg": np.negative, "abs": np.abs,
    "max": np.maximum, "min": np.minimum,
}  # fmt: skip


def type_of(term: Formula, points: Points) -> float:
    """As Lean finds it: the largest type among the leaves of a tree of operators."""
    head, parts = term
    if not parts:
        is_real = head == "π" or (head[0].isdigit() and "." in head)
        return points[head].kind if head in points else REAL if is_real else _NO_TYPE
    if head == ":":
        return NUMBER_TYPES.index(parts[1].head) if parts[1].head in NUMBER_TYPES else _NO_TYPE
    if head in _ON_REALS or head in _ON_NATURALS or head == "↑":
        return REAL if head in _ON_REALS else _CAST if head == "↑" else NATURAL
    return max(type_of(part, points) for part in parts[: 1 if head == "^" else None])


def _alone(term: Formula, points: Points) -> Any:
    return _value(term, max(type_of(term, points), NATURAL), points)


def _value(term: Formula, kind: float, points: Points) -> Any:
    head, parts = term
    if not parts:
        if head in points:
            return points[head].values
        return np.float64(head if is_numeral(term) else math.pi if head == "π" else math.nan)
    if head == ":":
        stated = type_of(term, points)
        return np.float64(math.nan) if stated == _NO_TYPE else _value(parts[0], stated, points)
    if head in _ON_REALS:
        return _ON_REALS[head](_value(parts[0], REAL, points))
    if head in _ON_NATURALS or head == "↑":
        return _ON_NATURALS.get(head, np.positive)(*(_alone(part, points) for part in parts))
    if head == "^":
        found = np.power(_value(parts[0], kind, points), _alone(parts[1], points))
    else:
        found = _operation(head, kind, [_value(part, kind, points) for part in parts])
    return found if kind > INTEGER else np.where(abs(found) < _EXACT, found, np.nan)


def _operation(head: str, kind: float, values: list[Any]) -> Any:
    if head in _ON_ANY and (kind, head) != (_NO_TYPE, "-"):
        found = _ON_ANY[head](*values)
        return np.maximum(found, 0) if (kind, head) == (NATURAL, "-") else found
    if head not in "/%" or kind == _CAST or (kind, head) == (_NO_TYPE, "/"):
        return np.float64(math.nan)
    above, below = values
    if kind > INTEGER:
        return np.where(below == 0, 0, above / below) if head == "/" else np.float64(math.nan)
    rest = np.where(below == 0, above, above % abs(below))
    return rest if head == "%" else np.where(below == 0, 0, (above - rest) / below)


def sides(relation: Formula, points: Points) -> tuple[Any, Any, float]:
    """With their type."""
    kind = type_of(relation, points)
    left, right = (_value(part, kind, points) for part in relation.parts)
    return left, right, kind


def margin(relation: Formula, points: Points) -> Any:
    """By how much the right side is the greater, in proportion. 0 within rounding."""
    left, right, kind = sides(relation, points)
    found = (right - left) / (abs(left) + abs(right) + 1e-3)
    if kind <= INTEGER:
        return found
    # Between rounding and a clear difference lies what cancellation may have made of either.
    return np.where(abs(found) < _TOLERANCE, 0, np.where(abs(found) < 1e-6, np.nan, found))


def truth(formula: Formula, points: Points, draw: Callable[[int], Values]) -> Any:
    """`draw` gives a value of a type at each point, for the variable of a quantifier."""
    head, parts = formula
    if head in ("∀", "∃") and parts:
        kind = NUMBER_TYPES.index(parts[1].head)
        inner = truth(parts[2], {**points, parts[0].head: Variable(kind, draw(kind))}, draw)
        # One value can refute a ∀ and prove an ∃, but only hint at the opposite.
        return np.minimum(inner, 0.75) if head == "∀" else np.maximum(inner, 0.25)
    if head in ("¬", "∧", "∨", "→", "↔") and parts:
        first, *others = (truth(part, points, draw) for part in parts)
        return 1 - first if head == "¬" else _connected(head, first, others[0])
    if head in ("True", "False"):
        return np.float64(head == "True")
    measure, holds = _atom(formula, points)
    return np.where(np.isfinite(measure), holds, UNSURE)


def _connected(head: str, first: Any, second: Any) -> Any:
    if head == "↔":
        return np.minimum(np.maximum(1 - first, second), np.maximum(1 - second, first))
    if head == "∧":
        return np.minimum(first, second)
    return np.maximum(1 - first if head == "→" else first, second)


def _atom(formula: Formula, points: Points) -> tuple[Any, Any]:
    """A number that is finite where the atom is known, and whether it holds there."""
    head, parts = formula
    if head in ("Even", "Odd", "Prime") and type_of(formula, points) <= INTEGER:
        value = abs(_alone(parts[0], points))
        if head != "Prime":
            return value, value % 2 == (head == "Odd")
        listed = value < len(_IS_PRIME)
        return np.where(listed, 0, np.nan), _IS_PRIME[np.where(listed, value, 0).astype(int)]
    if head == "∣":
        divisor, multiple, kind = sides(formula, points)
        rest = _operation("%", kind, [multiple, divisor])
        return rest, rest == 0
    if head not in RELATIONS:
        return np.nan, False
    gap = margin(formula, points)
    return gap, np.isin(np.sign(gap), _SIGNS[head])


_SIGNS = {"=": (0,), "≠": (-1, 1), "<": (1,), "≤": (0, 1), ">": (-1,), "≥": (-1, 0)}
