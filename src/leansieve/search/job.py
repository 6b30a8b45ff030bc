"""`prove`: searches every statement of a file, several at a time, and resumes after a kill."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leansieve.lean.options import LeanOptions
from leansieve.lean.project import project_pins, usual_header
from leansieve.lean.verdict import RULES
from leansieve.model.config import file_digest
from leansieve.recipes.searching import SearchOptions
from leansieve.records import Fields, Journal, Json, Row, write_records
from leansieve.records.row import without
from leansieve.records.writing import require_json_lines
from leansieve.search.examples import attempt_rows, goal_rows
from leansieve.search.guidance import Guidance
from leansieve.search.page import page_in, write_page
from leansieve.search.prover import Workbench, search_all
from leansieve.search.searcher import Searcher, open_policy
from leansieve.serve.loading import read_config
from leansieve.sources.problems import problem_rows
from leansieve.sources.reading import LABEL_FIELDS
from leansieve.syntax.files.goals import goals_of, with_sorry
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.system import FileName, LeansieveError, bar, digest, first_line, note
from leansieve.system.outputs import claimed
from leansieve.system.parallel import in_threads
from leansieve.system.storage import side_file, stated

ABOUT_OTHER_TEXT = (*LABEL_FIELDS, "p_valid", "predicted", "truncated", "predicted_error_line")


@dataclass
class ProveSummary:
    theorems: int = 0
    proved: int = 0
    lean_calls: int = 0
    errors: int = 0
    """Statements that Lean could not open, or whose proofs the strict check refused."""


def prove(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    search: SearchOptions | None = None,
    attempts: FileName | None = None,
    goals: FileName | None = None,
    trees: FileName | None = None,
    fields: Fields = None,
) -> ProveSummary:
    """Writes a row for each statement to `out`.

    `attempts` and `goals` are files for training rows, and `trees` a folder for pages.
    """
    options, search, source = options or LeanOptions(), search or SearchOptions(), Path(source)
    extras = {name: Path(path) for name, path in (("attempts", attempts), ("goals", goals)) if path}
    outputs = [Path(out), *extras.values()]

    def rows() -> Iterator[Row]:
        for row in problem_rows(Path(source), fields, usual_header(options)):
            yield row | {"statement": migrate_syntax(row["statement"])}

    for path in outputs:
        require_json_lines(path)  # Now, and not after hours of search.
    with claimed(outputs, [source]):
        if not any(rows()):
            raise LeansieveError(f"{source}: holds no statement, and no theorem with a `sorry`")
        return _prove(rows, Path(out), extras, Path(trees) if trees else None, options, search)


def _prove(
    rows: Callable[[], Iterable[Row]],
    out: Path,
    extras: dict[str, Path],
    trees: Path | None,
    options: LeanOptions,
    search: SearchOptions,
) -> ProveSummary:
    total = sum(1 for _ in rows())
    guidance = Guidance(search)
    job = digest(
        search_identity(search), sorted(extras), str(trees), RULES,
        options.verdict_settings(), project_pins(options.project),
    )  # fmt: skip
    journal = Journal(side_file(out, ".journal"), job)
    done = {entry["key"] for entry in journal}
    pending = [row for row in rows() if digest(row) not in done]

    with (
        ExitStack() as stack,
        bar("prove", total, "theorem", initial=total - len(pending)) as shown,
    ):
        policy = stack.enter_context(open_policy(search))
        count = min(options.worker_count(), len(pending))
        benches = [stack.enter_context(closing(Workbench(options))) for _ in range(count)]
        searchers = [Searcher(bench.session, policy, guidance, search) for bench in benches]
        entry_for = partial(_entry, set(extras), trees)
        workers = [partial(entry_for, *pair) for pair in zip(benches, searchers, strict=True)]
        # Only this thread stores results, so one that a stopped worker spoiled is never kept.
        for entry in in_threads(workers, pending, threading.Event()):
            journal.append(entry)
            shown.update()
    summary = _write(rows(), out, extras, journal)
    journal.remove()
    return summary


def search_identity(search: SearchOptions) -> str:
    """All that decides a search's result, with models by their content and not their place."""
    models = [path and stated(read_config(path)) for path in (search.model, search.value)]
    settings = stated(search, "model", "value", "index", "statements", "repairs")
    return digest(settings, models, *([file_digest(search.index)] if search.index else []))


def _entry(
    extras: set[str], trees: Path | None, bench: Workbench, searcher: Searcher, row: Row
) -> Json:
    entry: Json = {"key": digest(row), "attempts": [], "goals": []}
    name, statement = str(row["id"]), with_sorry(row["statement"].replace("\r\n", "\n"))
    result, searches = search_all(statement, name, bench, searcher, searcher.options.seconds)
    if trees:
        for number in range(len(goals_of(statement)) or 1):
            page_in(trees, name, number).unlink(missing_ok=True)  # It is of an earlier search.
    for number, (problem, tree) in enumerate(searches):
        part = row | {"id": f"{name}.{number + 1}"} if number else row
        if "attempts" in extras:
            seconds = 5 * searcher.options.tactic_seconds
            entry["attempts"] += attempt_rows(part, problem, tree, bench, seconds)
        if "goals" in extras:
            entry["goals"] += goal_rows(part, problem, tree)
        if trees:
            write_page(tree, str(part["id"]), page_in(trees, name, number), result.error)
    passed_on = dict(without(row, ABOUT_OTHER_TEXT))
    return entry | {"row": passed_on | {
        "proved": result.lean is not None,
        "lean": result.lean,
        "lean_calls": result.lean_calls,
        "search_seconds": round(result.seconds, 3),
        "error": result.error,
        "statement": statement,
    }}  # fmt: skip


def _write(
    given: Iterable[Row], out: Path, extras: dict[str, Path], journal: Journal
) -> ProveSummary:
    found = {entry["key"]: entry["row"] for entry in journal}
    rows = {key: found[key] for key in map(digest, given)}
    for name, path in extras.items():
        write_records(path, (row for e in journal if e["key"] in rows for row in e[name]))
    write_records(out, rows.values())
    failed = [row for row in rows.values() if row["error"]]
    if failed:
        first = f"{failed[0]['id']}: {first_line(failed[0]['error'])}"
        note(f"Warning: {len(failed)} of the rows have an `error`, such as {first}")
    proved = sum(row["proved"] for row in rows.values())
    calls = sum(row["lean_calls"] for row in rows.values())
    return ProveSummary(len(rows), proved, calls, len(failed))
