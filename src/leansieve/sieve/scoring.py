"""Scores attempts while the sieve runs, for no more time than that can be worth."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from leansieve.records import Journal
from leansieve.sieve.candidates import Floats
from leansieve.sieve.scheduler import Scheduler

_SHARE = 0.05
"""Scoring may take this share of the Lean time so far, so that a slow scorer costs little."""
_FIRST_BATCH = 4
_LARGEST_BATCH = 256
_NEGLIGIBLE = 1e-3
"""Beside its theorem's best rate. The queue will hardly reach such an attempt."""


class PacedScoring:
    def __init__(
        self, score: Callable[[Sequence[int]], Sequence[float]], count: int, journal: Journal
    ) -> None:
        """`score` takes attempts by their numbers, of which there are `count`."""
        self._score, self._journal = score, journal
        self._scores, self.seconds, self.scored = np.full(count, np.nan), 0.0, 0
        for entry in journal:
            self._take(**entry)
        self._reported = 0
        self.workers = 1
        """All of them wait while attempts are scored."""

    def _take(self, attempts: list[int], scores: list[float], seconds: float) -> None:
        self._scores[attempts] = scores
        self.seconds += seconds
        self.scored += len(attempts)

    def __call__(self, scheduler: Scheduler) -> Floats | None:
        allowance, waiting = _SHARE * scheduler.seconds / self.workers, list[int]()
        # A theorem's attempts go together: they share their opening, which is then read once.
        for prospect in scheduler.prospects():
            each = self.seconds / max(self.scored, 1)
            room = (allowance - self.seconds) / each if each else _FIRST_BATCH
            if room < 1:
                break
            wanted = np.isnan(self._scores[prospect.attempts]) & (
                prospect.seconds > each * self.workers
            )
            wanted &= prospect.rates > _NEGLIGIBLE * prospect.rates.max()
            waiting += prospect.attempts[wanted][np.argsort(-prospect.rates[wanted])].tolist()
            if len(waiting) >= min(room, _LARGEST_BATCH):
                self._run(waiting[: int(room)])
                waiting = []
        if waiting:
            self._run(waiting)
        is_new, self._reported = self.scored > self._reported, self.scored
        return self._scores if is_new else None

    def _run(self, attempts: list[int]) -> None:
        started = time.monotonic()
        scores = list(self._score(attempts))
        seconds = time.monotonic() - started
        self._journal.append({"attempts": attempts, "scores": scores, "seconds": seconds})
        self._take(attempts, scores, seconds)
