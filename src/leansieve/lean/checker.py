"""Lean's verdicts in memory, for a training loop."""

import asyncio
import weakref
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Task, as_it_is
from leansieve.lean.pool.store import STORE_NAME
from leansieve.records import Row
from leansieve.records.columns import with_our_fields
from leansieve.records.schema import checked, theorem_of
from leansieve.system import cache_folder

Item = str | Mapping[str, Any]


class Checker(AbstractContextManager["Checker"]):
    """Keeps its Lean workers warm between calls, which may come from any thread.

    With `cache`, it shares the verdicts that `label` stores. Close it, or use `with`.
    """

    def __init__(self, options: LeanOptions | None = None, *, cache: bool = False) -> None:
        store = cache_folder() / STORE_NAME if cache else None
        self._dispatcher = Dispatcher(options or LeanOptions(), store)
        self._close = weakref.finalize(self, self._dispatcher.close)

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
        rows = list(
            checked(((place, with_our_fields(place, row)) for place, row in placed), unique=False)
        )
        proved: set[str] = set()

        def until_proved(row: Row, check: Check) -> Row:
            if theorem_of(row) in proved:
                return row | {"valid": None, "outcome": "skipped"}
            if (labelled := as_it_is(row, check))["valid"]:
                proved.add(theorem_of(row))
            return labelled

        labeller = until_proved if first_success else as_it_is
        return [self._dispatcher.submit(Task(row, labeller)) for row in rows]

    def close(self) -> None:
        self._close()

    def __exit__(self, *_: object) -> None:
        self.close()
