"""Turns a claim's counterexamples in floating point into fractions that Lean can compute with."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from .arithmetic import INTEGER, REAL, Points, Values, Variable, sides
from .counterexamples import POINTS, Examples
from .formulas import Formula

Point = dict[str, Fraction]

_ROUNDS = 24
_ENOUGH = 12
_GRIDS = (1, 2, 4, 10, 100)
_SIMPLE = (
    0,
    0,
    1,
    1,
    1,
    2,
    2,
    3,
    4,
    4,
    9,
    16,
    1 / 2,
    1 / 2,
    1 / 3,
    2 / 3,
    1 / 4,
    1 / 9,
    3 / 2,
    5,
    8,
    100,
)
"""Many are squares, whose roots are fractions too."""
_LARGEST_DENOMINATOR = 10_000
_IRRATIONAL = ("sqrt", "exp", "log", "sin", "cos", "tan", "^")


def simple_counterexamples(claim: Formula) -> list[Point]:
    """The easiest to check come first. Each is still a guess, for Lean to confirm."""
    first, rng = Examples(claim), np.random.default_rng(0)
    reals = [name for name, variable in first.points.items() if variable.kind == REAL]
    equations = sum(fact.head == "=" for fact in first.hypotheses)
    found: dict[tuple[Fraction, ...], tuple[int, int]] = {}
    for round_ in range(_ROUNDS if first.points else 1):
        # All variables are made simple, and then as few as possible are fitted to the equations.
        moved = rng.permutation(reals)[:equations].tolist()
        fitted = Examples(claim, _start(first, round_, rng), moved)
        exact = {
            name: Variable(kind, _snapped(values)) for name, (kind, values) in fitted.points.items()
        }
        examples = Examples(claim, exact, ())
        irrational = sum(_irrational_values(claim, examples.points), np.zeros(POINTS))
        for place in np.flatnonzero(_refutes(examples)):
            point = tuple(_fraction(values[place]) for _, values in examples.points.values())
            size = sum(abs(value.numerator) + value.denominator for value in point)
            found[point] = int(irrational[place]), size
        if sum(not roots for roots, _ in found.values()) >= _ENOUGH:
            break
    return [
        dict(zip(first.points, point, strict=True))
        for point in sorted(found, key=found.__getitem__)
    ]


def _refutes(examples: Examples) -> Values:
    is_finite = np.isfinite(
        [np.zeros(POINTS), *(values for _, values in examples.points.values())]
    ).all(0)
    return np.asarray(is_finite & (examples.fit == 1) & (examples.truth(examples.conclusion) == 0))


def _start(first: Examples, round_: int, rng: np.random.Generator) -> Points:
    """In turn: simple numbers, and the neighbours on a grid of the counterexamples already known."""
    known, grid = np.flatnonzero(_refutes(first)), _GRIDS[round_ // 2 % len(_GRIDS)]
    places = rng.choice(known, POINTS) if len(known) else np.arange(POINTS)
    has_signs = rng.random(POINTS) < 0.3
    start = {}
    for name, (kind, values) in first.points.items():
        if kind <= INTEGER:
            start[name] = Variable(kind, values[places] if round_ % 2 else rng.permutation(values))
        elif round_ % 2:
            start[name] = Variable(
                kind, np.floor(values[places] * grid + rng.random(POINTS)) / grid
            )
        else:
            signs = np.where(has_signs, rng.choice([-1, 1], POINTS), 1)
            start[name] = Variable(kind, rng.choice(_SIMPLE, POINTS) * signs)
    return start


def _fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)


def _snapped(values: Values) -> Values:
    """NaN where a value is near no simple fraction."""
    distinct, places = np.unique(values, return_inverse=True)
    near = np.array(
        [float(_fraction(x)) if math.isfinite(x) else math.nan for x in distinct.tolist()]
    )
    return np.asarray(
        np.where(abs(near - distinct) < 1e-11 * (1 + abs(near)), near, np.nan)[places]
    )


def _irrational_values(term: Formula, points: Points) -> Iterator[Values]:
    """For each root or special function in the claim, where its value is no simple fraction."""
    if term.head in _IRRATIONAL and term.parts and not term.parts[-1].head.isdigit():
        with np.errstate(all="ignore"):
            values = sides(Formula("=", (term, term)), points)[0]
        yield np.isnan(_snapped(np.broadcast_to(values, POINTS)))
    for part in term.parts:
        yield from _irrational_values(part, points)
