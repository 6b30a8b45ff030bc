"""The chance that an attempt is valid, fitted to the verdicts paid for.

Its log-odds are a sum over its traits and words, plus its theorem's ease, which nobody knows.
Each theorem keeps a distribution over a grid of eases. So a failure counts for as much as it
surprises, and the same numbers tell how many theorems can still be proved.
"""

from array import array

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit

from leansieve.sieve.candidates import Candidates, Floats, Indices
from leansieve.sieve.fitting import MOST_ROWS, Weights

_GRID = np.linspace(-3, 3, 13)
_LOG_PRIOR = -(_GRID**2) / 2
# Before any verdict these put short attempts first, and follow a verifier a little.
_PRIORS = {
    "bias": (-1.0, 2.0),
    "length": (-0.8, 0.4),
    "theorem's length": (-1.2, 0.5),
    "score": (0.8, 0.7),
    "theorem's score": (0.4, 0.6),
    "spread of ease": (4.0, 0.2),
}
_CAUTION = 0.6
"""What a verdict counts for in telling whether a theorem is provable. At 1, too few seem left."""
_WORD_SPREAD = 0.7
"""More would learn the easy theorems' words too well, and bury the hard ones."""


class Chances:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._weights = Weights(candidates.words, list(_PRIORS.values()), _WORD_SPREAD)
        self._attempts, self._valid = array("q"), array("b")
        self._odds = np.zeros(len(candidates.theorems))
        self._evidence = np.zeros((candidates.theorem_count, len(_GRID)))
        """Each theorem's log-likelihood at each ease."""

    def observe(self, attempt: int, valid: bool) -> None:
        self._attempts.append(attempt)
        self._valid.append(valid)
        odds = self._odds[attempt] + self._weights.last * _GRID
        self._evidence[self._candidates.theorems[attempt]] += _log_likelihood(odds, valid)

    def refit(self, traits: Floats, learns: bool) -> None:
        attempts, valid = np.array(self._attempts), np.array(self._valid)[:, None]
        theorems = self._candidates.theorems[attempts]
        # Whole theorems, because a part of one's verdicts would misstate its ease.
        kept = theorems % (1 + len(attempts) // MOST_ROWS) == 0
        if learns and kept.any():
            self._fit(traits, attempts[kept], valid[kept])
        self._odds = self._weights.sums(traits) + 1e-6 * self._candidates.tie_breaks
        odds = self._odds[attempts, None] + self._weights.last * _GRID
        self._evidence[:] = 0
        np.add.at(self._evidence, theorems, _log_likelihood(odds, valid))

    def _fit(self, traits: Floats, attempts: Indices, valid: Floats) -> None:
        owners = np.unique(self._candidates.theorems[attempts], return_inverse=True)[1]
        by_theorem = csr_matrix((np.ones(len(owners)), (owners, np.arange(len(owners)))))

        def loss(sums: Floats, spread: Floats) -> tuple[float, Floats, Floats]:
            odds = sums[:, None] + spread * _GRID
            joint = by_theorem @ _log_likelihood(odds, valid) + _LOG_PRIOR
            totals = np.logaddexp.reduce(joint, axis=1, keepdims=True)
            errors = np.exp(joint - totals)[owners] * (expit(odds) - valid)
            return -totals.sum(), errors.sum(1), np.array([errors.sum(0) @ _GRID])

        self._weights.fit(traits, attempts, loss)

    def of(self, theorem: int, attempts: Indices, shifts: Floats) -> tuple[Floats, float]:
        """Each attempt's chance with its log-odds shifted, and the chance that any is valid."""
        eases = np.exp(
            _LOG_PRIOR
            + np.outer([1, _CAUTION], self._evidence[theorem] - self._evidence[theorem].max())
        )
        eases /= eases.sum(1, keepdims=True)
        chances = expit((self._odds[attempts] + shifts)[:, None] + self._weights.last * _GRID)
        return chances @ eases[0], float(1 - (1 - chances).prod(0) @ eases[1])


def _log_likelihood(odds: Floats, valid: Floats | bool) -> Floats:
    return np.asarray(odds * valid - np.logaddexp(0, odds))
