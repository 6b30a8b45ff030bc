"""Hands rows to a pool's checkers, and keeps their verdicts."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.pool.store import RecentVerdicts, VerdictStore
from leansieve.lean.pool.waiting import Place, Seat, Waiting
from leansieve.lean.verdict import Attempt, Verdict, family_of
from leansieve.records import Row
from leansieve.system import LeansieveError
from leansieve.text.header import imports_of


class Check(Protocol):
    def __call__(self, attempt: Attempt, seconds: float | None = None) -> Verdict:
        """`seconds` shortens the time limit for this check."""


Labeller = Callable[[Row, Check], Row]
"""Gives a row its verdict's fields, by as many checks as it likes. Runs in many threads."""


def as_it_is(row: Row, check: Check) -> Row:
    return check(Attempt.of(row)).written_into(row)


@dataclass
class Task:
    row: Row
    labeller: Labeller = as_it_is
    timeout: float | None = None
    """In place of the options' limit. Such verdicts are kept for a while, and only in memory."""
    owner: object = True
    """See `VerdictStore`."""
    client: Hashable = None
    request: Hashable = None
    """Workers are shared among clients, and then among their requests."""
    result: Future[Row] = field(default_factory=Future)
    was_stored: bool = True
    """Whether every verdict that it needed was."""
    timed_out: bool = False
    abandoned: threading.Event = field(default_factory=threading.Event)

    def abandon(self) -> None:
        """Frees its place in the queue, or its worker."""
        self.result.cancel()
        self.abandoned.set()


class Dispatcher:
    def __init__(self, options: LeanOptions, store: Path | None = None) -> None:
        self._options, self._store = options, None
        self._recent = RecentVerdicts()
        self._waiting = Waiting[Task]()
        self._changed, self._closed = threading.Condition(), False
        with ExitStack() as stack:
            self._pool = stack.enter_context(closing(open_pool(options)))
            if store:
                self._store = VerdictStore(
                    store, self._pool.identity, options.timeout, options.memory_mb
                )
            stack.pop_all()
        self.size = self._pool.size
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(self.size)]
        for thread in self._threads:
            thread.start()

    def submit(self, task: Task) -> Task:
        family = imports_of(task.row["lean"]), family_of(task.row["lean"])
        with self._changed:
            if self._closed:
                raise LeansieveError("the checker is closed")
            self._waiting.add(task, Place(task.client, task.request, family))
            self._changed.notify()
        return task

    def _work(self) -> None:
        seat = Seat()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                task, place = self._waiting.take(seat)
            self._run(task)
            seat.met_runaway = task.timed_out
            with self._changed:
                self._waiting.release(place)

    def _run(self, task: Task) -> None:
        if task.result.set_running_or_notify_cancel():
            try:
                row = task.labeller(task.row, partial(self._check, task))
                if self._closed:  # Its verdict may be no more than the end of its Lean.
                    raise LeansieveError("the checker is closed")
                task.result.set_result(row)
            except BaseException as error:
                task.result.set_exception(error)

    def _check(self, task: Task, attempt: Attempt, seconds: float | None = None) -> Verdict:
        attempt = replace(attempt, all_messages=attempt.all_messages or self._options.all_messages)
        store = self._recent if task.timeout or not self._store else self._store
        owner, limit = task.timeout or task.owner, task.timeout or self._options.timeout
        limit = min(limit, seconds or limit)
        if stored := store.get(attempt, owner, limit):
            return stored
        task.was_stored = False
        verdict = self._pool.check(attempt, limit, task.abandoned)
        task.timed_out = verdict.outcome in ("timeout", "memory")
        if not task.abandoned.is_set():
            store.put(attempt, verdict, owner, limit)
        return verdict

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for task in self._waiting.items():
                task.abandon()
            self._changed.notify_all()
        self._pool.close()
        for thread in self._threads:
            thread.join()
        if self._store:
            self._store.close()
