"""Learns how long checks take, and from that which time limit pays."""

import math
from bisect import bisect_left

import numpy as np

_SHORTEST = 1.0
_STEP = 1.5
_RUNGS = 24
_CUT_COST = 0.5
"""Seconds that cutting a check short costs beyond its limit."""
_GOOD_ENOUGH = 0.8
"""A cut check starts over, so the longest limit that has this share of the best rate wins."""
_MARGIN = 3
"""A limit lies at most this many rungs above the slowest proof so far."""
_SLOWEST_ASSUMED = 2
"""Easy attempts come first, so quick proofs early in a run do not rule out one that takes 5 s."""
_PRIOR_CHECKS = 2.0
_PRIOR_END = 0.4


class Limits:
    """The time limits that a check can get: 1 s, 1.5 s, 2.25 s and so on, which are called rungs.

    An attempt is at rung r once it has outlasted the r shortest limits.
    """

    def __init__(self, longest: float) -> None:
        rungs = (_SHORTEST * _STEP**rung for rung in range(_RUNGS))
        self.seconds = [limit for limit in rungs if limit < longest] + [longest]
        size = len(self.seconds)
        self._reached, self._ended, self._valid = [0] * size, [0] * size, [0] * size
        self._time_in_first = 0.0
        self.best: list[int] = []
        """For an attempt at each rung, the limit to give it."""
        self.rates: list[float] = []
        """Its proofs per second under that limit, over those of an untried attempt."""
        self.uncut_rates: list[float] = []
        """The same, under the longest limit."""
        self.whole_seconds: list[float] = []
        """What it is expected to take if nothing cuts it short."""
        self.refit()

    def observe(self, rung: int, limit: int, seconds: float, ended: bool, valid: bool) -> None:
        last = max(rung, min(bisect_left(self.seconds, seconds), limit)) if ended else limit
        for passed in range(rung, last + 1):
            self._reached[passed] += 1
        self._ended[last] += ended
        self._valid[last] += valid
        if rung == 0:
            self._time_in_first += min(seconds, self.seconds[0])

    def refit(self) -> None:
        tops = np.array(self.seconds)
        if math.isinf(tops[-1]):
            tops[-1] = tops[-2] * _STEP
        widths = np.diff(tops, prepend=0.0)
        reached = np.array(self._reached) + _PRIOR_CHECKS
        valid_share = (sum(self._valid) + 1) / (sum(self._ended) + 2)
        ends = (np.array(self._ended) + _PRIOR_CHECKS * _PRIOR_END) / reached
        proves = (np.array(self._valid) + _PRIOR_CHECKS * _PRIOR_END * valid_share / 2) / reached
        stays = widths * (1 - ends / 2)
        stays[0] = (self._time_in_first + stays[0]) / (self._reached[0] + 1)
        slowest = max(_SLOWEST_ASSUMED, max(np.flatnonzero(self._valid), default=_MARGIN))
        self.best, self.whole_seconds, rates, uncut = [], [], [], []
        for rung in range(len(tops)):
            survives = np.cumprod(1 - ends[rung:])
            arrives = np.concatenate([[1.0], survives[:-1]])
            cost = tops[rung] - widths[rung] + np.cumsum(arrives * stays[rung:])
            rate = np.cumsum(arrives * proves[rung:]) / (cost + survives * _CUT_COST)
            uncut.append(float(rate[-1]))
            rate = rate[: max(slowest - rung, 0) + _MARGIN + 1]
            chosen = int(np.flatnonzero(rate >= _GOOD_ENOUGH * rate.max())[-1])
            self.whole_seconds.append(float(cost[-1]))
            self.best.append(rung + chosen)
            rates.append(float(rate[chosen]))
        self.rates = [rate / rates[0] for rate in rates]
        self.uncut_rates = [rate / rates[0] for rate in uncut]
