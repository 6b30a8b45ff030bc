"""What trying a goal on numbers shows, before any Lean time is spent on it."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from leansieve.algebra.counterexamples import examples_for
from leansieve.lean.worker.goals import Goal

_LARGEST_DENOMINATOR = 64


def seems_false(goal: Goal) -> bool:
    return examples_for(goal.signature).seem_to_refute()


def fixed_values(goal: Goal) -> Iterator[tuple[str, str]]:
    """The variables that have one simple value wherever the hypotheses hold."""
    examples = examples_for(goal.signature)
    for name, variable in examples.points.items():
        values = variable.values[examples.fit == 1]
        if len(values) > 1 and np.isfinite(values).all() and np.ptp(values) < 1e-3:
            value = Fraction(float(np.median(values))).limit_denominator(_LARGEST_DENOMINATOR)
            if abs(value - np.median(values)) < 1e-4:
                yield name, str(value).replace("/", " / ")
