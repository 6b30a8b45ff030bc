"""`sample`: draws a prover's attempts, has Lean check them meanwhile, and asks for corrections."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from threading import Semaphore
from typing import Any, cast

from pydantic import ValidationError

from leansieve.gen.provers.prompts import Prompt, correction_prompt
from leansieve.gen.provers.sampling import Sampling
from leansieve.gen.screening.job import NOT_WORTH_SAMPLING
from leansieve.lean.labelling import write_labelled
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Task, as_it_is
from leansieve.lean.pool.store import STORE_NAME
from leansieve.lean.project import usual_header
from leansieve.lean.verdict import Verdict
from leansieve.recipes.schema import Prover
from leansieve.records import Fields, Json, Row, rows_in
from leansieve.records.writing import require_json_lines
from leansieve.rl.totals import Totals
from leansieve.sources.problems import problem_rows
from leansieve.sources.statements import informal_text
from leansieve.syntax.files.goals import goals_of
from leansieve.syntax.files.problem import left_open
from leansieve.system import FileName, LeansieveError, cache_folder, describe, note
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed
from leansieve.system.storage import side_file

_MAX_TOKENS = 8192
"""A prover that reasons before it answers needs more than a recipe's default."""
_MOST_UNCHECKED = 4096
"""The prover waits while Lean is this many replies behind."""


def sample(
    source: FileName,
    out: FileName,
    prover: str,
    options: LeanOptions | None = None,
    *,
    corrections: int = 0,
    fields: Fields = None,
    **settings: Any,
) -> Json:
    """Writes a labelled row for every reply. Returns what `summarize` would.

    `settings` are those of a recipe's prover, such as `url` and `samples`.
    """
    options, out = options or LeanOptions(), Path(out)
    try:
        asked = Prover(**{"models": (prover,), "max_tokens": _MAX_TOKENS} | settings)
    except ValidationError as error:
        raise LeansieveError(describe(error)) from None
    if corrections and asked.prompt == "completion":
        raise LeansieveError("corrections go on with a chat, so they need a prover that takes one")
    require_json_lines(out)
    with claimed([out], [source]):
        statements = DiskList(_statements(Path(source), fields, options))
        if not len(statements):
            raise LeansieveError(f"{source}: holds no statement to sample")
        folder = side_file(out, ".replies")  # It stays, so that a rerun draws only what is new.
        sampling = Sampling(re.sub(r"[^\w.-]", "_", Path(prover).name), asked, folder, 0)
        with closing(Dispatcher(options, cache_folder() / STORE_NAME)) as dispatcher:
            _require_imports(dispatcher, statements[0])
            reviewer = _Reviewer(dispatcher, corrections)
            sampling.run(statements, reviewer)
            reviewer.finish()
            rows = DiskList(
                row for given in statements for row in sampling.rows(given, corrections)
            )
            write_labelled(dispatcher, _labelled, rows, out, "label", len(rows))
    return Totals.of(rows_in(out)).summary()


def _statements(source: Path, fields: Fields, options: LeanOptions) -> Iterator[Row]:
    left_out, seen, names = Counter[str](), set[object](), Counter[object]()
    for row in problem_rows(source, fields, usual_header(options)):
        given, statement = cast(Json, row), left_open(row["statement"])
        if given.get("status") in NOT_WORTH_SAMPLING:
            left_out[given["status"]] += 1
        # Another command's output has a row for each attempt on a problem.
        elif (key := (row.get("problem", row["id"]), hash(statement))) not in seen:
            seen.add(key)
            names[problem := row.get("problem") or _name_of(row)] += 1
            problem = f"{problem}#{names[problem]}" if names[problem] > 1 else problem
            kept = {name: given[name] for name in ("id", "group", "source") if name in given}
            informal = informal_text(given, statement)
            yield cast(
                Row, kept | {"problem": problem, "statement": statement, "informal": informal}
            )
    if left_out:
        note(f"Leaving out the statements that `screen` found to be {dict(left_out)}")


def _name_of(row: Row) -> str | int:
    """Its `id`, unless that is only the hash that a row without one gets."""
    goals = goals_of(row["statement"])
    is_hash = re.fullmatch(r"[0-9a-f]{16}", str(row["id"]))
    return (is_hash and goals and goals[-1].name) or row["id"]


def _require_imports(dispatcher: Dispatcher, first: Row) -> None:
    """Now, and not after hours of the prover's time."""
    row = dispatcher.submit(Task({"lean": first["statement"]})).result.result()
    if row["outcome"] == "environment":
        raise LeansieveError(
            f"Lean cannot check the statements ({row['error']}). Is --project needed?"
        )


def _labelled(row: Row, check: Check) -> Row:
    if reason := row.get("no_proof"):
        return Verdict("no_theorem", f"no proof to check: {reason}").written_into(row)
    return as_it_is(row, check)


class _Reviewer:
    """Has Lean check each attempt at once, and waits for the verdict only if a correction may follow."""

    def __init__(self, dispatcher: Dispatcher, corrections: int) -> None:
        self._dispatcher, self._corrections = dispatcher, corrections
        self._backlog = Semaphore(_MOST_UNCHECKED)

    def __call__(self, rows: list[Row]) -> list[Prompt | None]:
        tasks = [self._submitted(row) for row in rows]
        if rows[0]["round"] >= self._corrections:
            return [None] * len(rows)
        labelled = (task.result.result() for task in tasks)
        return [correction_prompt(row) if _has_error_to_tell(row) else None for row in labelled]

    def _submitted(self, row: Row) -> Task:
        self._backlog.acquire()
        task = self._dispatcher.submit(Task(row, _labelled))
        task.result.add_done_callback(lambda _: self._backlog.release())
        return task

    def finish(self) -> None:
        for _ in range(_MOST_UNCHECKED):
            self._backlog.acquire()


def _has_error_to_tell(row: Row) -> bool:
    return bool(row["lean"]) and row["outcome"] not in ("valid", "environment", "crash")
