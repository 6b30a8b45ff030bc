"""Theorems confirmed against Lean time, for the sieve and for simpler orders."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from leansieve.evaluation.metrics import Floats
from leansieve.records import Row
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.replay import Paid, Recorded, can_replay, confirmation_times, recorded, replay
from leansieve.sieve.scheduler import Plan, Scheduler
from leansieve.system.on_disk import DiskList

_CURVE_POINTS = 200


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
    return {
        "rows": len(results),
        "provable": len(best),
        "everything_seconds": everything,
        "orders": {
            name: _curve(np.array(confirmation_times(checks, len(best))) / everything)
            for name, checks in orders.items()
        },
    }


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
