"""An online logistic model of whether an attempt is valid, fitted to the verdicts paid for."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata

from leansieve.sieve.candidates import Candidates, Floats
from leansieve.sieve.trust import is_telling

_RECENT = 20_000
_HOPELESS = -12.0
_WORD_VARIANCE = 1.0
# Each weight's prior mean and variance. Before any verdict they give the order that does well
# without a model: short first, halved for each failure. The verifier has to earn its weight.
_PRIORS = {
    "bias": (0.0, 4.0),
    "length": (-0.8, 0.1),
    "theorem's length": (0.0, 0.1),
    "score": (0.0, 0.25),
    "theorem's score": (0.0, 0.1),
    "failures": (-0.1, 0.003),
    "log failures": (-1.2, 0.25),
}
_SCORES = slice(3, 5)


class Chances:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        length = np.log1p(candidates.lengths)
        length -= length.mean()
        score = np.zeros_like(length)
        if candidates.scores is not None:
            # Ranks, so that a verifier that is sure and wrong cannot bury a theorem.
            score = rankdata(candidates.scores)
            score = (score - score.mean()) / max(score.std(), 1e-6)
        columns = length, self._by_theorem(length), score, self._by_theorem(score)
        self._fixed = np.column_stack([np.ones_like(length), *columns])
        self._means, self._variances = np.array(list(_PRIORS.values())).T
        self._weights = self._means.copy()
        self._word_weights = np.zeros(candidates.words.shape[1])
        self._verdicts: list[tuple[int, int, bool]] = []

    def _by_theorem(self, values: Floats) -> Floats:
        theorems = self._candidates.theorems
        return np.asarray((np.bincount(theorems, values) / np.bincount(theorems))[theorems])

    def observe(self, attempt: int, earlier_failures: int, valid: bool) -> None:
        if not self._candidates.hopeless[attempt]:
            self._verdicts.append((attempt, earlier_failures, valid))

    def refit(self) -> None:
        del self._verdicts[:-_RECENT]
        if not self._verdicts:
            return
        attempts, failures, valid = np.array(self._verdicts).T
        dense = np.column_stack([self._fixed[attempts], failures, np.log1p(failures)])
        words = self._candidates.words[attempts]
        unscored = self._weights.copy()
        unscored[_SCORES] = 0
        chances = expit(dense @ unscored + words @ self._word_weights)
        if not is_telling(dense[:, _SCORES], chances, valid, failures > 0):
            dense[:, _SCORES] = self._weights[_SCORES] = 0
        used = np.unique(words.indices)
        words = words[:, used]
        spread = np.sqrt(np.concatenate([self._variances, np.full(len(used), _WORD_VARIANCE)]))
        means, split = np.concatenate([self._means, np.zeros(len(used))]), len(_PRIORS)

        def loss(deviations: Floats) -> tuple[float, Floats]:
            weights = means + deviations * spread
            odds = dense @ weights[:split] + words @ weights[split:]
            errors = expit(odds) - valid
            gradient = np.concatenate([errors @ dense, words.T @ errors]) * spread + deviations
            return np.logaddexp(
                0, odds
            ).sum() - odds @ valid + deviations @ deviations / 2, gradient

        start = (np.concatenate([self._weights, self._word_weights[used]]) - means) / spread
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30})
        weights = means + found.x * spread
        self._weights, self._word_weights[used] = weights[:split], weights[split:]

    def log_odds(self) -> Floats:
        """Of every attempt, were it its theorem's first."""
        candidates = self._candidates
        odds = self._fixed @ self._weights[:-2] + candidates.words @ self._word_weights
        return np.asarray(odds + _HOPELESS * candidates.hopeless + 1e-6 * candidates.tie_breaks)

    def failure_weights(self) -> tuple[float, float]:
        """For the count and for its logarithm. A failure is never good news."""
        return min(self._weights[-2], 0.0), min(self._weights[-1], 0.0)
