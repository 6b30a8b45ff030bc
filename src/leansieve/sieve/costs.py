"""The seconds that a check will take, fitted to the checks made."""

from array import array

import numpy as np

from leansieve.sieve.candidates import Candidates, Floats, Indices
from leansieve.sieve.fitting import MOST_ROWS, Weights

_PRIORS = {
    "bias": (0.0, 3.0),
    "length": (0.4, 0.2),
    "theorem's length": (0.4, 0.2),
    "score": (0.0, 0.15),
    "theorem's score": (0.0, 0.15),
}
_PRIOR_CHECKS = 2.0
"""A theorem counts as having had this many checks that cost just what was expected."""
_LEAST_SECONDS = 1e-3


class Costs:
    def __init__(self, candidates: Candidates) -> None:
        self._theorems = candidates.theorems
        self._weights = Weights(candidates.words[:, :0], list(_PRIORS.values()))
        self._attempts, self._seconds = array("q"), array("d")
        self._expected = np.ones(len(self._theorems))
        self._surprises, self._checks = np.zeros((2, candidates.theorem_count))

    def observe(self, attempt: int, seconds: float) -> None:
        self._attempts.append(attempt)
        self._seconds.append(max(seconds, _LEAST_SECONDS))
        self._surprises[self._theorems[attempt]] += self._seconds[-1] / self._expected[attempt]
        self._checks[self._theorems[attempt]] += 1

    def refit(self, traits: Floats) -> None:
        attempts, seconds = np.array(self._attempts), np.array(self._seconds)
        theorems, recent = self._theorems[attempts], slice(-MOST_ROWS, None)
        # One theorem's checks cost much the same, so n of them count as √n.
        shares = self._checks[theorems[recent]] ** -0.5

        def loss(sums: Floats, nothing: Floats) -> tuple[float, Floats, Floats]:
            # A gamma likelihood, which aims at the mean: the few slow checks are the bill.
            ratios = seconds[recent] * np.exp(-sums.clip(-30))
            return shares @ (ratios + sums), shares * (1 - ratios), nothing

        if len(attempts):
            self._weights.fit(traits, attempts[recent], loss)
        self._expected = np.exp(self._weights.sums(traits).clip(-30, 30))
        self._surprises[:] = 0
        np.add.at(self._surprises, theorems, seconds / self._expected[attempts])

    def of(self, theorem: int, attempts: Indices) -> Floats:
        slowness = (self._surprises[theorem] + _PRIOR_CHECKS) / (
            self._checks[theorem] + _PRIOR_CHECKS
        )
        return np.asarray(self._expected[attempts] * slowness)
