"""Whether the verdicts paid for show that a verifier is worth following.

Most of the time goes to hard theorems. A verifier that only spots the easy ones is right more
often than chance, and yet buries those, so being right is not enough.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leansieve.sieve.candidates import Floats

# In standard errors. The first keeps noise from costing Lean time.
_CLEAR = 3.0
_LIKELY = 2.0
_STRONG = 0.75
"""Log-odds for a standard deviation of the score's rank."""


class _Effect(NamedTuple):
    size: float
    error: float

    def exceeds(self, size: float, errors: float) -> bool:
        return self.size - errors * self.error > size


def _effect(feature: Floats, chances: Floats, valid: Floats) -> _Effect:
    """The weight that `feature` would get beside `chances`, after one Newton step."""
    spreads = chances * (1 - chances) + 1e-9
    feature = feature - np.average(feature, weights=spreads)
    information = float(spreads @ feature**2) + 1e-9
    return _Effect(float((valid - chances) @ feature) / information, information**-0.5)


def is_telling(scores: Floats, chances: Floats, valid: Floats, retried: NDArray[np.bool_]) -> bool:
    """`scores` has two columns: the attempt's and its theorem's. `chances` ignore them."""
    # A verifier that is always wrong tells as much as one that is always right.
    attempts, theorems = np.sign(_effect(scores[:, 0], chances, valid).size) * scores.T
    overall = _effect(attempts, chances, valid)
    if not overall.exceeds(0, _CLEAR):
        return False
    is_strong = overall.exceeds(_STRONG, _LIKELY)
    tells_rivals_apart = _effect(attempts - theorems, chances, valid).exceeds(0, _LIKELY)
    helps_after_failures = bool(retried.any()) and _effect(
        attempts[retried], chances[retried], valid[retried]
    ).exceeds(0, _CLEAR)
    return is_strong or tells_rivals_apart or helps_after_failures
