"""Hands rows to a pool's checkers, keeping attempts on one theorem on one of them."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.pool.store import RecentVerdicts, VerdictStore
from leansieve.lean.verdict import Attempt, Verdict, family_of
from leansieve.records import Row
from leansieve.system import LeansieveError

Check = Callable[[Attempt], Verdict]
Labeller = Callable[[Row, Check], Row]
"""Gives a row its verdict's fields, by as many checks as it likes. Runs in many threads."""

_LONGEST_RUN = 128
"""Of one family on one thread, so that an endless family cannot hold up the others."""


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
    result: Future[Row] = field(default_factory=Future)
    was_stored: bool = True
    """Whether every verdict that it needed was."""
    abandoned: threading.Event = field(default_factory=threading.Event)

    def abandon(self) -> None:
        """Frees its place in the queue, or its worker."""
        self.result.cancel()
        self.abandoned.set()


class Dispatcher:
    def __init__(self, options: LeanOptions, store: Path | None = None) -> None:
        self._options, self._store = options, None
        self._recent = RecentVerdicts()
        self._waiting: dict[int, deque[Task]] = {}
        self._in_hand: Counter[int] = Counter()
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
        with self._changed:
            if self._closed:
                raise LeansieveError("the checker is closed")
            self._waiting.setdefault(family_of(task.row["lean"]), deque()).append(task)
            self._changed.notify()
        return task

    def _work(self) -> None:
        family, run = 0, 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                if family not in self._waiting or (run := run + 1) > _LONGEST_RUN:
                    family, run = self._next_family(family), 0
                task = self._waiting[family].popleft()
                if not self._waiting[family]:
                    del self._waiting[family]
                self._in_hand[family] += 1
            self._run(task)
            with self._changed:
                self._in_hand -= Counter([family])

    def _next_family(self, last: int) -> int:
        """The oldest that no thread has. If there is none, two share one: no core stays idle."""
        if last in self._waiting:
            self._waiting[last] = self._waiting.pop(last)
        free = (family for family in self._waiting if family not in self._in_hand)
        return next(free, next(iter(self._waiting)))

    def _run(self, task: Task) -> None:
        if task.result.set_running_or_notify_cancel():
            try:
                row = task.labeller(task.row, lambda attempt: self._check(task, attempt))
                if self._closed:  # Its verdict may be no more than the end of its Lean.
                    raise LeansieveError("the checker is closed")
                task.result.set_result(row)
            except BaseException as error:
                task.result.set_exception(error)

    def _check(self, task: Task, attempt: Attempt) -> Verdict:
        attempt = replace(attempt, all_messages=self._options.all_messages)
        store = self._recent if task.timeout else self._store
        owner = task.timeout or task.owner
        if store and (stored := store.get(attempt, owner)):
            return stored
        task.was_stored = False
        verdict = self._pool.check(attempt, task.timeout or self._options.timeout, task.abandoned)
        if store and not task.abandoned.is_set():
            store.put(attempt, verdict, owner)
        return verdict

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for tasks in self._waiting.values():
                for task in tasks:
                    task.abandon()
            self._changed.notify_all()
        self._pool.close()
        for thread in self._threads:
            thread.join()
        if self._store:
            self._store.close()
