"""Runs the sieve's checks on real Lean, resumably."""

import math
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing

from leansieve.lean.pool import LeanPool
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.records import Journal, Json
from leansieve.sieve.scheduler import Check, Scheduler
from leansieve.system.on_disk import DiskList

_LEAST_LIMIT = 0.05


def live_checks(
    scheduler: Scheduler,
    attempts: DiskList[Attempt],
    pool: LeanPool,
    journal: Journal,
    budget: float = math.inf,
) -> Generator[Json, None, None]:
    """Each check with its verdict's fields, those of a killed run first."""
    for entry in journal:
        # A check that the budget cut, not its own limit, has taught nothing.
        if entry["limit_rung"] is not None:
            _observe(scheduler, scheduler.begin(entry["attempt"], entry["limit_rung"]), entry)
        budget -= entry["seconds"]
        yield entry
    running: dict[Future[Verdict], tuple[Check, float]] = {}
    with ThreadPoolExecutor(pool.size) as threads, closing(pool):
        while True:
            while len(running) < pool.size:
                # What running checks may still spend is set aside, so the budget holds.
                free = budget - sum(limit for _, limit in running.values())
                if free < (scheduler.usual_limit if running else _LEAST_LIMIT):
                    break
                if (check := scheduler.next()) is None:
                    break
                limit = min(check.limit, free)
                running[threads.submit(pool.check, attempts[check.attempt], limit)] = check, limit
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                check, limit = running.pop(future)
                verdict = future.result()
                cut_by_budget = verdict.outcome == "timeout" and limit < check.limit
                entry = {
                    **verdict.fields(attempts[check.attempt].lean),
                    "attempt": check.attempt,
                    "limit": limit,
                    "limit_rung": None if cut_by_budget else check.limit_rung,
                }
                journal.append(entry)
                if not cut_by_budget:
                    _observe(scheduler, check, entry)
                budget -= entry["seconds"]
                yield entry


def _observe(scheduler: Scheduler, check: Check, entry: Json) -> None:
    outcome = entry["outcome"]
    scheduler.observe(check, outcome == "valid", entry["seconds"], outcome == "timeout")
