"""Fits weights for the attempts' traits and words, which Gaussian priors hold in place."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from leansieve.sieve.candidates import Floats, Indices

Loss = Callable[[Floats, Floats], tuple[float, Floats, Floats]]
"""Of the attempts' weighted sums and any further weights: a loss, and its slope in each."""

MOST_ROWS = 20_000


class Weights:
    def __init__(
        self, words: Any, priors: Sequence[tuple[float, float]], word_spread: float = 1
    ) -> None:
        """A mean and a standard deviation for each trait, and then for each further weight."""
        self._words = words
        self._means, self._spreads = np.array(priors).T
        self._dense, self._word_spread = self._means.copy(), word_spread
        self._by_word = np.zeros(self._words.shape[1])

    def sums(self, traits: Floats) -> Floats:
        return np.asarray(traits @ self._dense[: traits.shape[1]] + self._words @ self._by_word)

    @property
    def last(self) -> float:
        return float(self._dense[-1])

    def fit(self, traits: Floats, attempts: Indices, loss: Loss) -> None:
        words, own = self._words[attempts], traits[attempts]
        used = np.unique(words.indices)
        words, width, split = words[:, used], traits.shape[1], len(self._means)
        by_word = words.T.tocsr()
        spreads = np.concatenate([self._spreads, np.full(len(used), self._word_spread)])
        means = np.concatenate([self._means, np.zeros(len(used))])

        def total(deviations: Floats) -> tuple[float, Floats]:
            weights = means + deviations * spreads
            sums = own @ weights[:width] + words @ weights[split:]
            value, slopes, further = loss(sums, weights[width:split])
            slope = np.concatenate([slopes @ own, further, by_word @ slopes]) * spreads
            return value + float(deviations @ deviations) / 2, slope + deviations

        start = (np.concatenate([self._dense, self._by_word[used]]) - means) / spreads
        limits = {"maxiter": 20, "ftol": 1e-5}
        found = (
            means + spreads * minimize(total, start, jac=True, method="L-BFGS-B", options=limits).x
        )
        self._dense, self._by_word[used] = found[:split], found[split:]
