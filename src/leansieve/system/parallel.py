"""Spreads a stream of rows over all cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

import loky

from leansieve.system.capacity import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 256
_WORTH_WORKERS = 2000
"""Fewer items are done before the workers would have started."""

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
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result."""
    remaining = iter(items)
    first, cores = list(islice(remaining, _WORTH_WORKERS)), usable_cores()
    if cores == 1 or len(first) < _WORTH_WORKERS:
        yield from ((item, function(item)) for item in chain(first, remaining))
        return
    # With a time-out, idle workers also end after their parent was killed.
    with loky.ProcessPoolExecutor(
        cores, timeout=60, initializer=_install, initargs=[function]
    ) as pool:
        jobs = (
            (part, pool.submit(_apply, part)) for part in chunks(chain(first, remaining), _CHUNK)
        )
        for part, results in run_ahead(jobs, 3 * cores):
            yield from zip(part, results.result(), strict=True)


def _install(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function


def _apply(items: list[Any]) -> list[Any]:
    return list(map(_function, items))
