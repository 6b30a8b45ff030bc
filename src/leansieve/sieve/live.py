"""Runs the sieve's checks on real Lean, resumably."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import cast

from leansieve.lean.pool.checkers import LeanPool
from leansieve.lean.pool.store import VerdictStore
from leansieve.lean.verdict import OCCASIONAL_FIELDS, Attempt
from leansieve.records import Journal, Json, Row
from leansieve.records.row import without
from leansieve.sieve.faults import fault_of
from leansieve.sieve.scheduler import Check, Scheduler
from leansieve.system.on_disk import DiskList

_LEAST_LIMIT = 0.05


def live_checks(
    scheduler: Scheduler,
    attempts: DiskList[Attempt],
    pool: LeanPool,
    store: VerdictStore | None,
    journal: Journal,
) -> Generator[Json, None, None]:
    """Each check with its verdict's fields, those of a killed run first."""

    def checked(attempt: Attempt, limit: float) -> Json:
        if store and (stored := store.get(attempt)):
            return {**stored.fields(attempt.lean), "seconds": 0.0, "stored": stored.seconds}
        verdict = pool.check(attempt, limit)
        # The store takes a time-out for one at the longest limit.
        if store and (verdict.outcome != "timeout" or limit >= scheduler.plan.longest):
            store.put(attempt, verdict)
        return dict(verdict.fields(attempt.lean))

    budget = scheduler.plan.budget
    for entry in journal:
        # A check that the budget cut, not its own limit, has taught nothing.
        if entry["limit_rung"] is not None:
            made = scheduler.begin(entry["attempt"], entry["limit_rung"])
            _observe(scheduler, made, entry, attempts[made.attempt])
        budget -= entry["seconds"]
        yield entry
    running: dict[Future[Json], tuple[Check, float]] = {}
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
                running[threads.submit(checked, attempts[check.attempt], limit)] = check, limit
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                check, limit = running.pop(future)
                entry = future.result() | {"attempt": check.attempt, "limit": limit}
                cut_by_budget = _was_cut(entry) and limit < check.limit
                entry["limit_rung"] = None if cut_by_budget else check.limit_rung
                journal.append(entry)
                if not cut_by_budget:
                    _observe(scheduler, check, entry, attempts[check.attempt])
                budget -= entry["seconds"]
                yield entry


def labelled(checks: Iterable[Json], rows: DiskList[Row], longest: float) -> Iterator[Row]:
    """The rows that these checks gave a verdict, which a cut before the longest limit is not."""
    for check in checks:
        if not _was_cut(check) or check["limit"] >= longest:
            fields = check | {"seconds": round(_seconds(check), 4)}
            verdict = without(cast(Row, fields), ("attempt", "limit", "limit_rung", "stored"))
            yield without(rows[check["attempt"]], OCCASIONAL_FIELDS) | verdict


def _was_cut(entry: Json) -> bool:
    """A stored time-out is final."""
    return bool(entry["outcome"] == "timeout" and "stored" not in entry)


def _seconds(entry: Json) -> float:
    """What the check takes, although a stored verdict cost nothing."""
    return float(entry["stored" if "stored" in entry else "seconds"])


def _observe(scheduler: Scheduler, check: Check, entry: Json, attempt: Attempt) -> None:
    fault = fault_of(cast(Row, entry | {"lean": attempt.lean}))
    scheduler.observe(check, entry["outcome"], _seconds(entry), _was_cut(entry), fault)
