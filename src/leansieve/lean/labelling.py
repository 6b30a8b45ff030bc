"""Lean's verdict on every row of a file."""

from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from pathlib import Path

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool import open_pool
from leansieve.lean.store import STORE_NAME, VerdictStore
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.records import Fields, Row, write_records
from leansieve.records.files import keeps_every_row
from leansieve.records.schema import read_shard
from leansieve.system import FileName, cache_folder, tracked
from leansieve.system.outputs import claimed
from leansieve.system.parallel import run_ahead
from leansieve.system.storage import side_file

_ROWS_AHEAD_PER_WORKER = 512
"""Output keeps the input's order, so the other workers run ahead of one slow attempt."""


@dataclass
class LabelSummary:
    outcomes: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    """Rows whose verdict was already stored."""
    environment_error: str | None = None
    """The first `environment` error, which most often names a missing import."""
    migrated: int = 0
    """Rows that `migrate` changed."""

    def counted(self, row: Row, reused: bool) -> Row:
        self.outcomes[row["outcome"]] += 1
        self.reused += reused
        self.migrated += bool(row.get("renamed"))
        if row["outcome"] == "environment":
            self.environment_error = self.environment_error or row["error"]
        return row


Check = Callable[[Attempt], Verdict]
Labeller = Callable[[Row, Check], Row]
"""Gives a row its verdict's fields, by as many checks as it likes. Runs in many threads."""


def label(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    cache: bool = True,
    shard: tuple[int, int] = (0, 1),
    fields: Fields = None,
) -> LabelSummary:
    """Writes `source` to `out` with Lean's verdicts. `shard=(i, n)` takes the i-th of n parts."""
    with claimed([out], [source], may_replace=keeps_every_row(source, shard)):
        rows = partial(read_shard, source, shard, fields)
        return label_with(_as_it_is, rows, Path(out), options or LeanOptions(), cache)


def _as_it_is(row: Row, check: Check) -> Row:
    return check(Attempt.of(row)).written_into(row)


def label_with(
    labeller: Labeller,
    rows: Callable[[], Iterable[Row]],
    out: Path,
    options: LeanOptions,
    cache: bool,
    title: str = "label",
) -> LabelSummary:
    def labelled(row: Row) -> tuple[Row, bool]:
        were_stored: list[bool] = []

        def check(attempt: Attempt) -> Verdict:
            verdict = store.get(attempt, cache or row["id"])
            were_stored.append(verdict is not None)
            if verdict is None:
                verdict = pool.check(attempt, options.timeout)
                store.put(attempt, verdict, cache or row["id"])
            return verdict

        return labeller(row, check), all(were_stored)

    total = sum(1 for _ in rows())
    # Without the cache, a store of this run's own still lets it resume after a kill.
    store_path = cache_folder() / STORE_NAME if cache else side_file(out, f".{STORE_NAME}")
    summary = LabelSummary()
    with ExitStack() as stack:
        pool = stack.enter_context(closing(open_pool(options)))
        store = VerdictStore(store_path, pool.identity, options.timeout, options.memory_mb)
        stack.callback(store.close)
        threads = stack.enter_context(ThreadPoolExecutor(pool.size))
        stack.callback(pool.close)  # Ends the checks that the threads are waiting for.
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        futures = (threads.submit(labelled, row) for row in rows())
        results = map(Future.result, run_ahead(futures, _ROWS_AHEAD_PER_WORKER * pool.size))
        write_records(out, tracked(starmap(summary.counted, results), title, total))
    if not cache:
        store_path.unlink()
    return summary
