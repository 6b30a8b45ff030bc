"""Plays the sieve against recorded verdicts and times, in place of Lean."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from leansieve.dataset.labels import outcome_of
from leansieve.records import Row
from leansieve.sieve.faults import Fault, fault_of
from leansieve.sieve.scheduler import Scheduler


class Paid(NamedTuple):
    attempt: int
    outcome: str
    seconds: float
    limit: float


class Recorded(NamedTuple):
    outcome: str
    seconds: float
    fault: Fault


def can_replay(row: Row, longest: float = math.inf) -> bool:
    """A time-out that has no time can be charged only at a limit."""
    outcome = outcome_of(row)
    is_timed = row.get("seconds") is not None or (outcome == "timeout" and longest < math.inf)
    return is_timed and outcome is not None


def recorded(row: Row) -> Recorded:
    seconds = row.get("seconds")
    return Recorded(str(outcome_of(row)), math.inf if seconds is None else seconds, fault_of(row))


def replay(scheduler: Scheduler, results: Sequence[Recorded]) -> Iterator[Paid]:
    """A check under the limit T costs min(T, seconds), and only then shows its outcome."""
    budget = scheduler.plan.budget
    while budget > 0 and (check := scheduler.next()):
        result, limit = results[check.attempt], min(check.limit, budget)
        if was_cut := result.seconds > limit:
            result = Recorded("timeout", limit, Fault())
        budget -= result.seconds
        # A check that the budget cut, not its own limit, has taught nothing.
        if not (was_cut and limit < check.limit):
            scheduler.observe(check, result.outcome, result.seconds, was_cut, result.fault)
        yield Paid(check.attempt, result.outcome, result.seconds, limit)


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
