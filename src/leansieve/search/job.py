"""`prove`: searches every statement of a file, several at a time, and resumes after a kill."""

import re
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leansieve.lean.options import LeanOptions
from leansieve.lean.project import project_pins
from leansieve.lean.tactics import BadStatement
from leansieve.lean.verdict import rules_key
from leansieve.model.config import read_config
from leansieve.recipes.searching import SearchOptions
from leansieve.records import Journal, Json, Row, write_records
from leansieve.search.examples import attempt_rows, goal_rows
from leansieve.search.guidance import Guidance
from leansieve.search.page import write_page
from leansieve.search.prover import Result, Workbench, search_for
from leansieve.search.searcher import Searcher, open_policy
from leansieve.search.theorems import problem_in, problem_rows
from leansieve.sources.reading import LABEL_FIELDS
from leansieve.syntax.declarations import theorems
from leansieve.system import FileName, LeansieveError, bar, beside, digest, first_line, note
from leansieve.system.parallel import in_threads

_ABOUT_OTHER_TEXT = (*LABEL_FIELDS, "p_valid", "predicted", "truncated", "predicted_error_line")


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
) -> ProveSummary:
    """Writes a row for each statement to `out`.

    `attempts` and `goals` are files for training rows, and `trees` a folder for pages.
    """
    options, search, source = options or LeanOptions(), search or SearchOptions(), Path(source)
    extras = {name: Path(path) for name, path in (("attempts", attempts), ("goals", goals)) if path}
    _require_writable(source, [Path(out), *extras.values()])
    total = sum(1 for _ in problem_rows(source))
    if not total:
        raise LeansieveError(f"{source}: holds no statement, and no theorem with a `sorry`")
    guidance = Guidance(search)
    job = digest(
        search_identity(search), sorted(extras), str(trees), rules_key("worker"),
        options.verdict_settings(), project_pins(options.project),
    )  # fmt: skip
    journal = Journal(beside(Path(out), ".journal"), job)
    done = {entry["key"] for entry in journal}
    pending = [row for row in problem_rows(source) if digest(row) not in done]

    with (
        ExitStack() as stack,
        bar("prove", total, "theorem", initial=total - len(pending)) as shown,
    ):
        policy = stack.enter_context(open_policy(search))
        count = min(options.worker_count(), len(pending))
        benches = [stack.enter_context(closing(Workbench(options))) for _ in range(count)]
        searchers = [Searcher(bench.session, policy, guidance, search) for bench in benches]
        entry_for = partial(_entry, set(extras), Path(trees) if trees else None)
        workers = [partial(entry_for, *pair) for pair in zip(benches, searchers, strict=True)]
        # Only this thread stores results, so one that a stopped worker spoiled is never kept.
        for entry in in_threads(workers, pending, threading.Event()):
            journal.append(entry)
            shown.update()
    summary = _write(source, Path(out), extras, journal)
    journal.remove()
    return summary


def search_identity(search: SearchOptions) -> str:
    """All that decides a search's result, with models by their content and not their place."""
    models = [path and read_config(path).model_dump() for path in (search.model, search.value)]
    return digest(search.model_dump(exclude={"model", "value", "statements"}), models)


def _require_writable(source: Path, outputs: list[Path]) -> None:
    """Now, and not after hours of search."""
    if len({path.resolve() for path in (source, *outputs)}) <= len(outputs):
        raise LeansieveError("the input and each output need a file of their own")
    for path in outputs:
        if path.is_dir() or path.suffix in (".lean", ".parquet"):
            raise LeansieveError(f"{path}: output is JSON Lines; name a .jsonl or .jsonl.gz file")


def _entry(
    extras: set[str], trees: Path | None, bench: Workbench, searcher: Searcher, row: Row
) -> Json:
    entry: Json = {"key": digest(row), "attempts": [], "goals": []}
    name, result = str(row["id"]), Result(error="it holds no theorem, lemma or example")
    if theorems(statement := row["statement"]):
        problem = problem_in(statement)
        statement = problem.statement + problem.closing
        try:
            result = search_for(problem, name, bench, searcher)
        except BadStatement as error:
            result = Result(error=f"the statement fails: {error}")
    if result.tree and "attempts" in extras:
        seconds = 5 * searcher.options.tactic_seconds
        entry["attempts"] = list(attempt_rows(row, problem, result.tree, bench, seconds))
    if result.tree and "goals" in extras:
        entry["goals"] = list(goal_rows(row, problem, result.tree))
    if result.tree and trees:
        plain = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:80]
        write_page(result.tree, name, trees / f"{plain}-{digest(name)[:6]}.html")
    passed_on = {field: value for field, value in row.items() if field not in _ABOUT_OTHER_TEXT}
    return entry | {"row": passed_on | {
        "proved": result.lean is not None,
        "lean": result.lean,
        "lean_calls": result.lean_calls,
        "search_seconds": round(result.seconds, 3),
        "error": result.error,
        "statement": statement,
    }}  # fmt: skip


def _write(source: Path, out: Path, extras: dict[str, Path], journal: Journal) -> ProveSummary:
    found = {entry["key"]: entry["row"] for entry in journal}
    rows = {key: found[key] for key in map(digest, problem_rows(source))}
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
