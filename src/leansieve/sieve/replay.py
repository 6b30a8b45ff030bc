"""Plays the sieve against recorded verdicts and times, in place of Lean."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from leansieve.dataset.labels import outcome_of
from leansieve.records import Row
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.scheduler import Scheduler


class Paid(NamedTuple):
    attempt: int
    outcome: str
    seconds: float
    limit: float


Recorded = tuple[str, float]
"""An outcome and its seconds."""


def can_replay(row: Row) -> bool:
    return row.get("seconds") is not None and outcome_of(row) is not None


def recorded(row: Row) -> Recorded:
    return str(outcome_of(row)), float(row["seconds"])


def replay(
    candidates: Candidates,
    results: Sequence[Recorded],
    longest: float = math.inf,
    budget: float = math.inf,
    learns: bool = True,
) -> Iterator[Paid]:
    """A check under the limit T costs min(T, seconds), and only then shows its outcome."""
    scheduler = Scheduler(candidates, longest, learns)
    while budget > 0 and (check := scheduler.next()):
        outcome, seconds = results[check.attempt]
        limit = min(check.limit, budget)
        if was_cut := seconds > limit:
            outcome, seconds = "timeout", limit
        budget -= seconds
        scheduler.observe(check, outcome == "valid", seconds, was_cut)
        yield Paid(check.attempt, outcome, seconds, limit)


def confirmation_times(checks: Iterable[Paid], provable: int) -> list[float]:
    """The Lean time spent when each theorem was confirmed."""
    times: list[float] = []
    spent = 0.0
    for check in checks:
        spent += check.seconds
        times += [spent] if check.outcome == "valid" else []
        if len(times) >= provable:
            break
    return times
