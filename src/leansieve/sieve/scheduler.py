"""One queue across all theorems, by expected proofs per second."""

import heapq
import math
from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leansieve.sieve.candidates import Candidates
from leansieve.sieve.chances import Chances
from leansieve.sieve.limits import Limits

_REFIT_GROWTH = 1.2
_LENGTH_COST = 0.3
"""A check's time grows about as this power of its length."""


class Check(NamedTuple):
    attempt: int
    rung: int
    limit_rung: int
    limit: float
    earlier_failures: int


@dataclass(slots=True)
class _Theorem:
    untried: "array[int]" = field(default_factory=lambda: array("i"))
    """The most promising last."""
    cut_short: dict[int, int] = field(default_factory=dict)
    """Attempts that outlasted a limit, with their rungs."""
    failures: int = 0
    """A check that is still running counts as one, so that workers spread out."""
    seconds: float = 0.0
    checks: int = 0
    confirmed: bool = False
    version: int = 0


class Scheduler:
    """Learns only from `observe`, which is called with what a check has cost and shown."""

    def __init__(self, candidates: Candidates, longest: float, learns: bool = True) -> None:
        self._candidates, self._learns = candidates, learns
        self._chances, self._limits = Chances(candidates), Limits(longest)
        # A view gives plain numbers as fast as a list does, without an object for each.
        self._owners = candidates.theorems.data
        self._theorems = [_Theorem() for _ in range(candidates.theorem_count)]
        self._is_untried = np.ones(len(self._owners), dtype=bool)
        self._costs = (candidates.lengths + 1) ** _LENGTH_COST
        self._observed = self._next_refit = 0
        self._seconds = 0.0
        self._heap: list[tuple[float, int, int, int]] = []

    def _refit(self) -> None:
        if self._learns:
            self._chances.refit()
        self._limits.refit()
        odds = self._chances.log_odds()
        self._odds, self._relative_costs = odds.data, self._costs.data
        self._failure_weights = self._chances.failure_weights()
        self._typical = (self._seconds + 1e-3) / (self._observed + 1)
        untried = np.flatnonzero(self._is_untried)
        promise = -np.logaddexp(0, -odds[untried]) - np.log(self._costs[untried])
        for theorem in self._theorems:
            del theorem.untried[:]
        for attempt in untried[np.argsort(promise)].data:
            self._theorems[self._owners[attempt]].untried.append(attempt)
        self._heap = []
        for number in range(len(self._theorems)):
            self._offer(number)
        # A refit touches every attempt, so with many attempts it waits for more verdicts.
        at_least = self._observed + 4 + len(self._owners) // 300
        self._next_refit = max(at_least, int(self._observed * _REFIT_GROWTH))

    def _offer(self, number: int) -> None:
        """Puts the theorem's best attempt in the queue, in place of any earlier offer."""
        theorem = self._theorems[number]
        theorem.version += 1
        if theorem.confirmed or not (theorem.untried or theorem.cut_short):
            return
        linear, logarithmic = self._failure_weights
        shift = linear * theorem.failures + logarithmic * math.log1p(theorem.failures)
        options = list(theorem.cut_short.items())
        options += [(theorem.untried[-1], 0)] if theorem.untried else []

        def rate_of(attempt: int, rung: int) -> float:
            against = 1 + math.exp(min(-self._odds[attempt] - shift, 700))
            return self._limits.rates[rung] / against / self._relative_costs[attempt]

        rate, attempt = max((rate_of(attempt, rung), attempt) for attempt, rung in options)
        slowness = (theorem.seconds / self._typical + 2) / (theorem.checks + 2)
        heapq.heappush(self._heap, (-rate / slowness, attempt, number, theorem.version))

    @property
    def usual_limit(self) -> float:
        return self._limits.seconds[self._limits.best[0]]

    def next(self) -> Check | None:
        """None when nothing is left, unless a running check is cut short."""
        if self._observed >= self._next_refit:
            self._refit()
        while self._heap:
            _, attempt, number, version = heapq.heappop(self._heap)
            if version == self._theorems[number].version:
                check = self.begin(attempt)
                self._offer(number)
                return check
        return None

    def begin(self, attempt: int, limit_rung: int | None = None) -> Check:
        """Marks a check as running. Resuming calls this with the checks already made."""
        theorem = self._theorems[self._owners[attempt]]
        rung = theorem.cut_short.pop(attempt, 0)
        earlier_failures = theorem.failures
        if self._is_untried[attempt]:
            self._is_untried[attempt] = False
            theorem.failures += 1
            if theorem.untried and theorem.untried[-1] == attempt:
                theorem.untried.pop()
        if limit_rung is None:
            limit_rung = self._limits.best[rung]
        return Check(attempt, rung, limit_rung, self._limits.seconds[limit_rung], earlier_failures)

    def observe(self, check: Check, valid: bool, seconds: float, was_cut: bool) -> None:
        number = self._owners[check.attempt]
        theorem = self._theorems[number]
        self._limits.observe(check.rung, check.limit_rung, seconds, not was_cut, valid)
        self._observed += 1
        if check.rung == 0:
            self._chances.observe(check.attempt, check.earlier_failures, valid)
            self._seconds += seconds
            theorem.seconds += seconds
            theorem.checks += 1
        if was_cut and check.limit_rung + 1 < len(self._limits.seconds):
            theorem.cut_short[check.attempt] = check.limit_rung + 1
        theorem.confirmed |= valid
        if self._next_refit:
            self._offer(number)
