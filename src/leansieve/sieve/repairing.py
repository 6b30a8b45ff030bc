"""Spends what the queue left of a budget on repairing the theorems that it did not confirm."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial

from leansieve.lean.options import LeanOptions
from leansieve.lean.verdict import Attempt
from leansieve.recipes.searching import SearchOptions
from leansieve.records import Journal, Json
from leansieve.search.repair.job import claim_of, menders
from leansieve.search.repair.mending import Mender
from leansieve.system.on_disk import DiskList
from leansieve.system.parallel import in_threads

_LEAST_SECONDS = 5.0
_MARGIN = 0.9
"""A repair's last check may end after its time."""


def repairs(
    theorems: Sequence[Sequence[int]],
    attempts: DiskList[Attempt],
    options: LeanOptions,
    budget: float,
    journal: Journal,
) -> Iterator[Json]:
    """A row for each of `theorems` that the budget reaches. Each is given as its attempts' numbers."""
    shared = _MARGIN * budget / max(len(theorems), 1)
    seconds = min(SearchOptions().seconds, max(_LEAST_SECONDS, shared))
    reached = theorems[: int(min(len(theorems), _MARGIN * budget / seconds + 1e-9))]
    finished = {entry["attempt"] for entry in journal}
    yield from journal
    pending = [numbers for numbers in reached if finished.isdisjoint(numbers)]

    def repaired(mender: Mender, numbered: list[tuple[int, Attempt]]) -> Json:
        first = numbered[0][1]
        texts = [attempt.lean.replace("\r\n", "\n") for _, attempt in numbered]
        mended = mender.mend(texts, claim_of(texts[0], first.statement))
        entry = {"attempt": numbered[0][0], "outcome": "unrepaired"}
        if draft := mended.draft:
            entry = {"attempt": numbered[draft.attempt][0], "outcome": "valid"}
            # The queue may have stopped before it came to an attempt that needs no change.
            if draft.changes:
                entry |= {"outcome": "repaired", "lean": draft.lean, "changes": draft.changes}
        return entry | {"seconds": round(mended.seconds, 4), "limit": seconds}

    with menders(options, SearchOptions(seconds=seconds), len(pending)) as workers:
        groups = ([(number, attempts[number]) for number in numbers] for numbers in pending)
        for entry in in_threads(
            [partial(repaired, mender) for mender in workers], groups, threading.Event()
        ):
            journal.append(entry)
            yield dict(entry)
