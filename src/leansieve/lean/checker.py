"""Lean's verdicts in memory, for a training loop."""

import asyncio
import os
import threading
import uuid
import weakref
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Task, as_it_is
from leansieve.lean.pool.store import STORE_NAME
from leansieve.lean.project import usual_header
from leansieve.records import Row
from leansieve.records.columns import with_our_fields
from leansieve.records.schema import checked, theorem_of
from leansieve.system import LeansieveError, cache_folder

Item = str | Mapping[str, Any]

_inherited: list[Dispatcher] = []
"""A forked child keeps these, since freeing them would close its parent's store."""


def _close_ours(dispatchers: dict[int, Dispatcher]) -> None:
    if dispatcher := dispatchers.get(os.getpid()):
        dispatcher.close()
    _inherited.extend(other for other in dispatchers.values() if other is not dispatcher)


class Checker(AbstractContextManager["Checker"]):
    """Keeps its Lean workers warm between calls, which may come from any thread.

    With `cache`, it shares the verdicts that `label` stores. Close it, or use `with`.
    """

    def __init__(self, options: LeanOptions | None = None, *, cache: bool = False) -> None:
        self._options, self._store = (
            options or LeanOptions(),
            cache_folder() / STORE_NAME if cache else None,
        )
        self._dispatchers: dict[int, Dispatcher] = {}
        """By process: a forked child has none of its parent's threads, and must leave its Lean alone."""
        self._locks: dict[int, threading.Lock] = {}
        self._close = weakref.finalize(self, _close_ours, self._dispatchers)
        self._dispatcher()

    def _dispatcher(self) -> Dispatcher:
        with self._locks.setdefault(process := os.getpid(), threading.Lock()):
            if not self._close.alive:
                raise LeansieveError("the checker is closed")
            if process not in self._dispatchers:
                self._dispatchers[process] = Dispatcher(self._options, self._store)
        return self._dispatchers[process]

    def check(self, items: Iterable[Item], *, first_success: bool = False) -> list[dict[str, Any]]:
        """A labelled row for each text or row, in order.

        With `first_success`, a problem's other attempts are `skipped` once one of them is valid.
        """
        tasks = self._submit(items, first_success)
        try:
            return [dict(task.result.result()) for task in tasks]
        finally:
            for task in tasks:
                task.abandon()

    async def check_async(
        self, items: Iterable[Item], *, first_success: bool = False
    ) -> list[dict[str, Any]]:
        """As `check`. Cancelling it frees the workers."""
        tasks = self._submit(items, first_success)
        try:
            return [dict(await asyncio.wrap_future(task.result)) for task in tasks]
        finally:
            for task in tasks:
                task.abandon()

    def _submit(self, items: Iterable[Item], first_success: bool) -> list[Task]:
        if isinstance(items, str | Mapping):
            raise TypeError("check takes a list of texts or rows, not one of them")
        given = ({"lean": item} if isinstance(item, str) else dict(item) for item in items)
        placed = ((f"item {number}", row) for number, row in enumerate(given))
        header = usual_header(self._options)
        mapped = ((place, with_our_fields(place, row, header=header)) for place, row in placed)
        rows = list(checked(mapped, unique=False))
        proved: set[str] = set()

        def until_proved(row: Row, check: Check) -> Row:
            if theorem_of(row) in proved:
                return row | {"valid": None, "outcome": "skipped"}
            if (labelled := as_it_is(row, check))["valid"]:
                proved.add(theorem_of(row))
            return labelled

        labeller = until_proved if first_success else as_it_is
        dispatcher, request = self._dispatcher(), uuid.uuid4().hex
        owner = (
            bool(self._store) or request
        )  # Without the store, only this call's copies share a verdict.
        return [
            dispatcher.submit(Task(row, labeller, owner=owner, request=request)) for row in rows
        ]

    def close(self) -> None:
        self._close()

    def __exit__(self, *_: object) -> None:
        self.close()
