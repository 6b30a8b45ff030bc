"""Spreads a stream of rows over processes or threads, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from multiprocessing import current_process
from queue import Empty, Queue
from threading import Event, Lock, Thread
from typing import Any, TypeVar

import loky

from leansieve.system.capacity import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNKS_WORTH_WORKERS = 8
"""Fewer are done before the workers would have started."""

_function: Callable[[Any], Any]


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def run_ahead(items: Iterator[Item], count: int) -> Iterator[Item]:
    pending = deque(islice(items, count))
    while pending:
        yield pending.popleft()
        pending.extend(islice(items, 1))


def mapped(
    function: Callable[[Item], Result], items: Iterable[Item], chunk: int = 256
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result. A `chunk` of items should take a few seconds at most."""
    remaining, enough = iter(items), _CHUNKS_WORTH_WORKERS * chunk
    first, cores = list(islice(remaining, enough)), usable_cores()
    # A worker of the caller's own pool is a daemon, which may start no process.
    if cores == 1 or len(first) < enough or current_process().daemon:
        yield from ((item, function(item)) for item in chain(first, remaining))
        return
    # With a time-out, idle workers also end after their parent was killed.
    with loky.ProcessPoolExecutor(
        cores, timeout=60, initializer=_install, initargs=[function]
    ) as pool:
        jobs = (
            (part, pool.submit(_apply, part)) for part in chunks(chain(first, remaining), chunk)
        )
        for part, results in run_ahead(jobs, 3 * cores):
            yield from zip(part, results.result(), strict=True)


def _install(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function


def _apply(items: list[Any]) -> list[Any]:
    return list(map(_function, items))


def in_threads(
    workers: Sequence[Callable[[Item], Result]], items: Iterable[Item], stopped: Event
) -> Iterator[Result]:
    """Results as they come. An error sets `stopped`, and is raised once the others have ended."""
    remaining, lock = iter(items), Lock()
    results: Queue[list[Result]] = Queue()
    errors: list[BaseException] = []

    def work(worker: Callable[[Item], Result]) -> None:
        try:
            while not stopped.is_set():
                with lock:
                    if not (taken := list(islice(remaining, 1))):
                        break
                results.put([worker(taken[0])])
        except BaseException as error:
            errors.append(error)
            stopped.set()
        results.put([])

    for worker in workers:  # Daemon threads: Ctrl-C must not wait for what they have in hand.
        Thread(target=work, args=[worker], daemon=True).start()
    try:
        running = len(workers)
        while running:
            with suppress(Empty):  # Windows does not let Ctrl-C end a wait without a limit.
                yield from (found := results.get(timeout=0.1))
                running -= not found
    finally:
        stopped.set()
    if errors:
        raise errors[0]
