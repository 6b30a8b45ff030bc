"""Theorems confirmed against Lean time, for the sieve and for simpler orders."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from leansieve.evaluation.metrics import Floats
from leansieve.records import Row
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.replay import Paid, Recorded, can_replay, confirmation_times, recorded, replay
from leansieve.sieve.scheduler import Plan, Scheduler
from leansieve.system.on_disk import DiskList

_CURVE_POINTS = 200
_DRAWS = 10
_DRAWN = 0.8
_MANY_THEOREMS = 1000
"""With this many provable ones, no few of them decide a saving, and draws would take long."""


def lean_time(rows: DiskList[Row], scorers: Mapping[str, Floats]) -> dict[str, Any] | None:
    timed = np.array([can_replay(row) for row in rows])
    results = [recorded(row) for row in filter(can_replay, rows)]
    everything = sum(result.seconds for result in results)
    if not everything or all(result.outcome != "valid" for result in results):
        return None
    candidates = Candidates.of(filter(can_replay, rows)).scored(None)
    best = quickest_proofs(candidates, results)
    scored = {name: candidates.scored(chances[timed]) for name, chances in scorers.items()}
    orders = {
        **{
            f"sieve with {name}": replay(Scheduler(scored[name], Plan()), results)
            for name in scored
        },
        "sieve alone": replay(Scheduler(candidates, Plan()), results),
        "shortest first": shortest_first(candidates, results),
        "at random": in_order(candidates, results, np.argsort(candidates.tie_breaks).tolist()),
        "perfect knowledge": iter(best),
    }
    is_noisy = "model" in scored and len(best) < _MANY_THEOREMS
    draws = times_on_draws(scored["model"], results, _DRAWS) if is_noisy else ()
    return {
        "rows": len(results),
        "provable": len(best),
        "everything_seconds": everything,
        "savings_on_draws": [1 - helped / alone for alone, helped in draws if alone],
        "orders": {
            name: _curve(np.array(confirmation_times(checks, len(best))) / everything)
            for name, checks in orders.items()
        },
    }


def time_to_95(checks: Iterable[Paid], provable: int) -> float:
    return confirmation_times(checks, math.ceil(0.95 * provable))[-1]


def times_on_draws(
    scored: Candidates, results: Sequence[Recorded], count: int
) -> Iterator[tuple[float, float]]:
    """The sieve's time to 95% without the scores and with them, on random draws of the theorems.

    That time hangs on a few theorems. A shuffle hardly shows this, and a draw does.
    """
    rng, theorems = np.random.default_rng(0), scored.theorem_count
    for _ in range(count):
        is_drawn = rng.permutation(theorems) < _DRAWN * theorems
        drawn = scored.of_theorems(is_drawn)
        of_drawn = list(compress(results, is_drawn[scored.theorems]))
        if provable := len(quickest_proofs(drawn, of_drawn)):
            alone, helped = (
                time_to_95(replay(Scheduler(candidates, Plan()), of_drawn), provable)
                for candidates in (drawn.scored(None), drawn)
            )
            yield alone, helped


def _curve(shares: Floats) -> dict[str, Any]:
    points = np.unique(np.linspace(0, len(shares) - 1, _CURVE_POINTS).astype(int)).tolist()
    return {
        "time_to_confirm": {
            str(percent): float(shares[math.ceil(len(shares) * percent / 100) - 1])
            for percent in (50, 90, 95, 100)
        },
        "curve": [(float(shares[index]), index + 1) for index in points],
    }


def in_order(
    candidates: Candidates, results: Sequence[Recorded], order: Iterable[int]
) -> Iterator[Paid]:
    confirmed = set()
    for attempt in order:
        if (theorem := candidates.theorems[attempt]) not in confirmed:
            if results[attempt].outcome == "valid":
                confirmed.add(theorem)
            yield Paid(attempt, *results[attempt][:2], math.inf)


def quickest_proofs(candidates: Candidates, results: Sequence[Recorded]) -> list[Paid]:
    proofs = [attempt for attempt, result in enumerate(results) if result.outcome == "valid"]
    proofs.sort(key=lambda attempt: results[attempt].seconds)
    return list(in_order(candidates, results, proofs))


def shortest_first(candidates: Candidates, results: Sequence[Recorded]) -> Iterator[Paid]:
    """By 1/length, halved for each failure on the theorem: the queue that a model has to beat."""
    earlier: dict[int, int] = {}
    keys = np.zeros(len(results))
    for attempt in np.lexsort((candidates.tie_breaks, candidates.lengths)).tolist():
        theorem = int(candidates.theorems[attempt])
        earlier[theorem] = earlier.get(theorem, -1) + 1
        keys[attempt] = math.log2(candidates.lengths[attempt] + 1) + earlier[theorem]
    return in_order(candidates, results, np.lexsort((candidates.tie_breaks, keys)).tolist())
