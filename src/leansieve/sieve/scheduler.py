"""One queue across all theorems, by expected proofs per second."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leansieve.sieve.candidates import Candidates, Floats, Indices
from leansieve.sieve.chances import Chances
from leansieve.sieve.faults import Fault
from leansieve.sieve.limits import Limits

_REFIT_GROWTH = 1.2
_LENGTH_COST = 0.3
"""A check's time grows about as this power of its length."""
_PRIOR_CHECKS = 2
"""A theorem counts as having had this many checks of the usual length."""
# Shifts of an attempt's log-odds.
_HOPELESS = -12.0
_FAILED_OPENING = -7.0
_FALSE_CLAIM = -6.0
_UNKNOWN_NAME = -4.0
_MOST_WASTE = 0.05
"""Cut checks may waste this share of a run's time. If it goes to its end, each is paid for twice."""
_NEARLY_ALL = 0.95
"""Once this share of the provable theorems is confirmed, a cut brings next to nothing forward."""
_SLOWER = 3.0
"""Easy attempts come first, so while most are untried, those will take longer than checks so far."""
_SHORTER_CUTS = 2
"""If the best limit would waste too much, one of this many shorter ones may still be cheap enough."""
_DOUBT = 1.5
"""Standard deviations that are added to the theorems thought to be left, before stopping."""


@dataclass(frozen=True)
class Plan:
    longest: float = math.inf
    """The longest time limit."""
    budget: float = math.inf
    recall: float | None = None
    proofs: int = 1


class Check(NamedTuple):
    attempt: int
    rung: int
    limit_rung: int
    limit: float
    earlier_failures: int


class Prospect(NamedTuple):
    attempts: Indices
    rates: Floats
    """Expected proofs per second."""
    seconds: Floats
    provable: float
    """The chance that one of these attempts is valid."""


Scoring = Callable[["Scheduler"], Floats | None]
"""Asked before each refit. Answers with all the scores if it has new ones."""


class Scheduler:
    """Learns only from `observe`, which is called with what a check has cost and shown."""

    def __init__(
        self,
        candidates: Candidates,
        plan: Plan,
        scoring: Scoring | None = None,
        learns: bool = True,
    ) -> None:
        self._candidates, self.plan, self._scoring, self._learns = candidates, plan, scoring, learns
        costs = (candidates.lengths + 1) ** _LENGTH_COST
        self._chances, self._costs = Chances(candidates), costs / costs.mean()
        self._limits, self._traits = Limits(plan.longest), candidates.traits()
        owners, count = candidates.theorems, candidates.theorem_count
        self._order = np.argsort(owners, kind="stable")
        self._starts = np.searchsorted(owners[self._order], np.arange(count + 1))
        self._users = candidates.words.astype(bool).tocsc()
        self._is_open = np.ones(len(owners), dtype=bool)
        self._rungs = np.zeros(len(owners), dtype=np.int8)
        self._shifts = np.where(candidates.hopeless, _HOPELESS, _FALSE_CLAIM * candidates.doubted)
        self._proofs, self._checks, self._versions = np.zeros((3, count), dtype=np.int64)
        self._failures = np.zeros(count, dtype=np.int64)
        """A check that is still running counts as one, so that workers spread out."""
        self._provable, self._seconds_left, self._wasted, self._spent = np.zeros((4, count))
        self._observed = self._next_refit = 0
        self.seconds = 0.0
        """The Lean time spent so far."""
        self._heap: list[tuple[float, int, int, int]] = []

    def _refit(self) -> None:
        if self._scoring and self._next_refit and (scores := self._scoring(self)) is not None:
            self._traits = self._candidates.scored(scores).traits()
        self._chances.refit(self._traits, self._learns)
        self._usual_seconds = (self._spent.sum() + 1e-3) / (self._observed + 1)
        self._limits.refit()
        self._whole_seconds = np.array(self._limits.whole_seconds)
        self._whole_seconds[0] *= 1 + _SLOWER * np.mean(self._is_open & (self._rungs == 0)) ** 2
        self._cuts = np.ones(len(self._whole_seconds), dtype=bool)
        """For each rung, whether the queue's order counts on its checks being cut short."""
        self._offer_all()
        # A refit touches every attempt, so with many attempts it waits for more verdicts.
        at_least = self._observed + 4 + len(self._is_open) // 300
        self._next_refit = max(at_least, int(self._observed * _REFIT_GROWTH))

    def _offer_all(self) -> None:
        self._rates = np.where(self._cuts, self._limits.rates, self._limits.uncut_rates)
        self._heap = []
        for theorem in range(len(self._proofs)):
            self._offer(theorem)

    def _open_attempts(self, theorem: int) -> Indices:
        attempts = self._order[self._starts[theorem] : self._starts[theorem + 1]]
        return np.asarray(attempts[self._is_open[attempts]])

    def _prospect(self, theorem: int) -> Prospect | None:
        if self._proofs[theorem] >= self.plan.proofs or not len(
            attempts := self._open_attempts(theorem)
        ):
            return None
        chances, provable = self._chances.of(
            attempts, self._shifts[attempts], self._failures[theorem]
        )
        spent = self._spent[theorem] + _PRIOR_CHECKS * self._usual_seconds
        seconds = self._costs[attempts] * spent / (self._checks[theorem] + _PRIOR_CHECKS)
        return Prospect(
            attempts, chances * self._rates[self._rungs[attempts]] / seconds, seconds, provable
        )

    def prospects(self) -> Iterator[Prospect]:
        """Yields the theorems that are still in the queue, the most promising first."""
        offers = (offer for offer in sorted(self._heap) if offer[3] == self._versions[offer[2]])
        return filter(None, (self._prospect(offer[2]) for offer in offers))

    def _offer(self, theorem: int) -> None:
        """Puts the theorem's best attempt in the queue, in place of any earlier offer."""
        self._versions[theorem] += 1
        self._provable[theorem] = self._seconds_left[theorem] = 0
        if prospect := self._prospect(theorem):
            self._provable[theorem] = 0 if self._proofs[theorem] else prospect.provable
            whole = self._whole_seconds[self._rungs[prospect.attempts]].sum()
            self._seconds_left[theorem] = (1 - prospect.provable) * whole
            best = prospect.rates.argmax()
            rate = float(prospect.rates[best])
            offer = -rate, int(prospect.attempts[best]), theorem, int(self._versions[theorem])
            heapq.heappush(self._heap, offer)

    @property
    def usual_limit(self) -> float:
        return self._limits.seconds[self._limits.best[0]]

    def final_estimate(self) -> float:
        """Estimates how many theorems have a valid attempt, and no confirmed one."""
        if not self._next_refit:
            self._refit()
        return float(self._provable.sum())

    def unproved(self) -> list[list[int]]:
        """Each unconfirmed theorem's distinct attempts. Short ones, which are quickest to mend, first."""
        lengths, originals = self._candidates.lengths, self._candidates.originals
        found = (
            np.unique(originals[self._order[self._starts[theorem] : self._starts[theorem + 1]]])
            for theorem in np.flatnonzero(self._proofs == 0)
        )
        ordered = [
            attempts[np.argsort(lengths[attempts], kind="stable")].tolist() for attempts in found
        ]
        return sorted(ordered, key=lambda attempts: lengths[attempts[0]])

    def _has_confirmed(self, share: float) -> bool:
        """Whether this share of the provable theorems is confirmed, as far as it can tell."""
        left = self._provable.sum() + _DOUBT * math.sqrt(self._provable.sum())
        confirmed = np.count_nonzero(self._proofs)
        return bool(confirmed >= share * (confirmed + left))

    def _has_recall(self) -> bool:
        if self.plan.recall is None or self.plan.recall >= 1:
            return False
        if not self._has_confirmed(self.plan.recall):
            return False
        # The theorems that it has confirmed still get all the proofs that were asked for.
        lacking = np.flatnonzero((self._proofs > 0) & (self._proofs < self.plan.proofs))
        return not any(len(self._open_attempts(theorem)) for theorem in lacking.tolist())

    def _may_cut(self, limit: float) -> bool:
        wasted = self._wasted.sum()
        whole = self.seconds + self._seconds_left.sum()
        # One check that is not cut may take the longest limit.
        if (self.plan.recall or 1) < 1 or self.plan.budget < whole + self.plan.longest:
            return True
        is_affordable = wasted + limit <= _MOST_WASTE * (whole - wasted)
        return bool(is_affordable) and not self._has_confirmed(_NEARLY_ALL)

    def next(self) -> Check | None:
        """None when nothing is left to do, unless a running check changes that."""
        if self._observed >= self._next_refit:
            self._refit()
        while self._heap and not self._has_recall():
            _, attempt, theorem, version = heapq.heappop(self._heap)
            if version == self._versions[theorem]:
                best = self._limits.best[rung := self._rungs[attempt]]
                for limit in range(best, max(rung, best - _SHORTER_CUTS) - 1, -1):
                    if self._may_cut(self._limits.seconds[limit]):
                        return self.begin(attempt, limit)
                if not self._cuts[rung]:
                    return self.begin(attempt, len(self._rates) - 1)
                self._cuts[rung:] = False
                self._offer_all()
        return None

    def begin(self, attempt: int, limit_rung: int) -> Check:
        """Marks a check as running. Resuming calls this with the checks already made."""
        theorem = int(self._candidates.theorems[attempt])
        self._is_open[attempt] = False
        rung, failures = int(self._rungs[attempt]), int(self._failures[theorem])
        self._failures[theorem] += rung == 0 and not self._shifts[attempt]
        if self._next_refit:
            provable = self._provable[theorem]
            self._offer(theorem)
            self._provable[theorem] = provable  # Its running check is not yet known to fail.
        return Check(attempt, rung, limit_rung, self._limits.seconds[limit_rung], failures)

    def observe(
        self, check: Check, outcome: str, seconds: float, was_cut: bool, fault: Fault
    ) -> None:
        attempt, valid = check.attempt, outcome == "valid"
        theorem = int(self._candidates.theorems[attempt])
        self._limits.observe(check.rung, check.limit_rung, seconds, not was_cut, valid)
        self._observed += 1
        self.seconds += seconds
        if check.rung == 0:
            self._spent[theorem] += seconds
            self._checks[theorem] += 1
            if not self._shifts[attempt] and not self._proofs[theorem]:
                self._chances.observe(attempt, check.earlier_failures, valid)
        if was_cut and check.limit_rung + 1 < len(self._limits.seconds):
            self._is_open[attempt], self._rungs[attempt] = True, check.limit_rung + 1
            self._wasted[theorem] += seconds
        if valid:
            self._proofs[theorem] += 1
            self._wasted[theorem] = self._failures[theorem] = 0
            others, originals = self._open_attempts(theorem), self._candidates.originals
            self._is_open[others[originals[others] == originals[attempt]]] = False
        affected = {theorem, *self._learn(theorem, fault)}
        for number in affected if self._next_refit else ():
            self._offer(number)

    def _learn(self, theorem: int, fault: Fault) -> list[int]:
        """Returns the other theorems that it bears on."""
        if fault.opening is not None:
            attempts = self._open_attempts(theorem)
            shares = [
                self._candidates.begins_with(other, fault.opening) for other in attempts.tolist()
            ]
            self._put_last(attempts[np.array(shares, dtype=bool)], _FAILED_OPENING)
        if (word := self._candidates.vocabulary.get(fault.unknown_name or "")) is None:
            return []
        users = self._users.indices[self._users.indptr[word] : self._users.indptr[word + 1]]
        return self._put_last(users, _UNKNOWN_NAME)

    def _put_last(self, attempts: Indices, shift: float) -> list[int]:
        """Each counts as a failure of its theorem, at no cost. Returns those theorems."""
        attempts = attempts[self._is_open[attempts] & (self._shifts[attempts] > shift)]
        theorems = self._candidates.theorems[attempts]
        is_new = (self._shifts[attempts] == 0) & (self._rungs[attempts] == 0)
        np.add.at(self._failures, theorems[is_new], 1)
        self._shifts[attempts] = shift
        return list(theorems.tolist())
