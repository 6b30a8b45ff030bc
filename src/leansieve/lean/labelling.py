"""Lean's verdict on every row of a file."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from leansieve.lean.broken_statements import BrokenStatements, has_broken_statement
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Dispatcher, Labeller, Task, as_it_is
from leansieve.lean.pool.store import STORE_NAME
from leansieve.lean.project import usual_header
from leansieve.records import Fields, Row, write_records
from leansieve.records.files import keeps_every_row
from leansieve.records.schema import read_shard
from leansieve.system import FileName, cache_folder, note, tracked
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
    """The first error about an import."""
    broken_statements: BrokenStatements = field(default_factory=BrokenStatements)
    migrated: int = 0
    """Rows that `migrate` changed."""

    def counted(self, row: Row, reused: bool) -> Row:
        self.outcomes[row["outcome"]] += 1
        self.reused += reused
        self.migrated += bool(row.get("renamed"))
        self.broken_statements.add(row)
        if row["outcome"] == "environment" and not has_broken_statement(row):
            self.environment_error = self.environment_error or row["error"]
        return row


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
    return label_with(
        as_it_is, "label", source, out, options or LeanOptions(), cache, shard, fields
    )


def label_with(
    labeller: Labeller,
    title: str,
    source: FileName,
    out: FileName,
    options: LeanOptions,
    cache: bool,
    shard: tuple[int, int],
    fields: Fields,
) -> LabelSummary:
    rows = partial(read_shard, source, shard, fields, usual_header(options))
    with claimed([out], [source], may_replace=keeps_every_row(source, shard)):
        # Without the cache, a store of this run's own still lets it resume after a kill.
        store_path = (
            cache_folder() / STORE_NAME if cache else side_file(Path(out), f".{STORE_NAME}")
        )
        total = sum(1 for _ in rows())  # A bad row is refused before Lean starts.
        with closing(Dispatcher(options, store_path)) as dispatcher:
            summary = write_labelled(dispatcher, labeller, rows(), Path(out), title, total, cache)
        if not cache:
            store_path.unlink()
    return summary


def write_labelled(
    dispatcher: Dispatcher,
    labeller: Labeller,
    rows: Iterable[Row],
    out: Path,
    title: str,
    total: int,
    cache: bool = True,
) -> LabelSummary:
    summary = LabelSummary()
    tasks = (dispatcher.submit(Task(row, labeller, owner=cache or row["id"])) for row in rows)
    ahead = run_ahead(tasks, _ROWS_AHEAD_PER_WORKER * dispatcher.size)
    results = (summary.counted(task.result.result(), task.was_stored) for task in ahead)
    write_records(out, tracked(results, title, total))
    if report := summary.broken_statements.report():
        note(f"Warning: {report}")
    return summary
