"""An online logistic model of whether an attempt is valid, fitted to the verdicts paid for."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from leansieve.sieve.candidates import Candidates, Floats, Indices
from leansieve.sieve.trust import is_telling

_RECENT = 20_000
_WORD_VARIANCE = 1.0
# Each weight's prior mean and variance. Before any verdict they give the order that does well
# without a model: short first, halved for each failure. The verifier has to earn its weight.
_PRIORS = {
    "bias": (0.0, 4.0),
    "size": (-2.4, 0.9),
    "theorem's size": (0.0, 0.9),
    "score": (0.0, 0.25),
    "theorem's score": (0.0, 0.1),
    "failures": (-0.1, 0.003),
    "log failures": (-1.2, 0.25),
}
_SCORES = slice(3, 5)
_CAUTION = 0.7
"""What failures count for in telling whether a theorem is provable. At 1, too few seem left."""


class Chances:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._means, self._variances = np.array(list(_PRIORS.values())).T
        self._weights = self._means.copy()
        self._word_weights = np.zeros(candidates.words.shape[1])
        self._verdicts: list[tuple[int, int, bool]] = []
        self._odds = np.zeros(len(candidates.theorems))
        """The log-odds of every attempt, were it its theorem's first."""

    def observe(self, attempt: int, earlier_failures: int, valid: bool) -> None:
        self._verdicts.append((attempt, earlier_failures, valid))

    def refit(self, traits: Floats, learns: bool) -> None:
        del self._verdicts[:-_RECENT]
        if learns and self._verdicts:
            self._fit(traits)
        by_words = self._candidates.words @ self._word_weights
        self._odds = traits @ self._weights[:-2] + by_words + 1e-6 * self._candidates.tie_breaks

    def _fit(self, traits: Floats) -> None:
        attempts, failures, valid = np.array(self._verdicts).T
        dense = np.column_stack([traits[attempts], failures, np.log1p(failures)])
        words = self._candidates.words[attempts]
        unscored = self._weights.copy()
        unscored[_SCORES] = 0
        chances = expit(dense @ unscored + words @ self._word_weights)
        # After one failure, many of the theorems that are left are still easy ones.
        if not is_telling(dense[:, _SCORES], chances, valid, failures > 1):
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

    def of(self, attempts: Indices, shifts: Floats, failures: int) -> tuple[Floats, float]:
        """For a theorem with that many failures: the chance of each of its other attempts, with
        the log-odds shifted, and the chance that any of them is valid."""
        odds, counts = self._odds[attempts] + shifts, failures + np.arange(len(attempts))
        # A failure is never good news.
        linear, logarithmic = self._weights[-2:].clip(max=0)
        penalties = linear * counts + logarithmic * np.log1p(counts)
        all_fail = expit(-np.sort(odds)[::-1] - _CAUTION * penalties).prod()
        return expit(odds + penalties[0]), float(1 - all_fail)
