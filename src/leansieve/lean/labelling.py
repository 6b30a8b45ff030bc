"""Lean's verdict on every row of a file."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from leansieve.errors import LeansieveError
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool import LeanPool, open_pool
from leansieve.lean.store import STORE_NAME, VerdictStore
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.progress import tracked
from leansieve.records import Row, read_records, write_records
from leansieve.storage import beside, cache_folder, digest

_ROWS_AHEAD_PER_WORKER = 512
"""Output keeps the input's order, so the other workers run ahead of one slow attempt."""


@dataclass
class LabelSummary:
    outcomes: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    """Rows whose verdict was already stored."""
    environment_error: str | None = None
    """The first `environment` error, which most often names a missing import."""


def label(
    source: str | PathLike[str],
    out: str | PathLike[str],
    options: LeanOptions | None = None,
    *,
    cache: bool = True,
    shard: tuple[int, int] = (0, 1),
) -> LabelSummary:
    """Writes `source` to `out` with Lean's verdicts. `shard=(i, n)` takes the i-th of n parts."""
    options, out = options or LeanOptions(), Path(out)
    index, shards = shard
    if not 0 <= index < shards:
        raise LeansieveError(f"shard {index}/{shards}: shards count from 0, as in 0/4 to 3/4")

    def rows() -> Iterator[Row]:
        for row in read_records(source):
            if shards == 1 or int(digest(str(row["id"])), 16) % shards == index:
                yield row

    total = sum(1 for _ in rows())
    # Without the cache, a store of this run's own still lets it resume after a kill.
    store_path = cache_folder() / STORE_NAME if cache else beside(out, f".{STORE_NAME}")
    summary = LabelSummary()
    with ExitStack() as stack:
        store = stack.enter_context(closing(VerdictStore(store_path)))
        pool = open_pool(options)
        threads = stack.enter_context(ThreadPoolExecutor(pool.size))
        stack.callback(pool.close)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        labelled = _labelled(rows(), pool, threads, store, options, summary, cache)
        write_records(out, tracked(labelled, "label", total))
    if not cache:
        store_path.unlink()
    return summary


def _labelled(
    rows: Iterable[Row],
    pool: LeanPool,
    threads: ThreadPoolExecutor,
    store: VerdictStore,
    options: LeanOptions,
    summary: LabelSummary,
    share_copies: bool,
) -> Iterator[Row]:
    def check(row: Row) -> tuple[Verdict, bool]:
        attempt = Attempt.of(row)
        key = digest(pool.identity, attempt.lean, attempt.statement, share_copies or row["id"])
        if stored := store.get(key, options.timeout, options.memory_mb):
            return stored, True
        verdict = pool.check(attempt, options.timeout)
        store.put(key, verdict, options.timeout, options.memory_mb)
        return verdict, False

    pending: deque[tuple[Row, Future[tuple[Verdict, bool]]]] = deque()

    def finish() -> Row:
        row, future = pending.popleft()
        verdict, reused = future.result()
        summary.outcomes[verdict.outcome] += 1
        summary.reused += reused
        if verdict.outcome == "environment":
            summary.environment_error = summary.environment_error or verdict.error
        return row | verdict.fields()

    for row in rows:
        pending.append((row, threads.submit(check, row)))
        if len(pending) >= _ROWS_AHEAD_PER_WORKER * pool.size:
            yield finish()
    while pending:
        yield finish()
