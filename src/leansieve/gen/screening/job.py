"""`screen`: gives every statement a status. Stored verdicts let it resume after a kill."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import cast

from leansieve.gen.screening import evidence
from leansieve.gen.screening.claims import Claim
from leansieve.lean.broken_statements import require_mathlib
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Task
from leansieve.lean.pool.store import STORE_NAME
from leansieve.lean.project import usual_header
from leansieve.lean.verdict import Attempt
from leansieve.records import Fields, Json, Row, write_records
from leansieve.records.row import without
from leansieve.records.writing import require_json_lines
from leansieve.sources.problems import problem_rows
from leansieve.syntax.claims.binders import bound_names
from leansieve.syntax.claims.notation import SYMBOLS
from leansieve.syntax.files.commands import THEOREM_WORDS, commands
from leansieve.syntax.files.declarations import theorems
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.syntax.files.problem import left_open
from leansieve.system import FileName, LeansieveError, cache_folder, digest, tracked
from leansieve.system.outputs import claimed
from leansieve.system.parallel import run_ahead

NOT_WORTH_SAMPLING = ("broken", "false", "vacuous", "duplicate")
SECONDS = 2.0

_WRITTEN = ("status", "evidence", "reason", "duplicate_of")
_ROWS_AHEAD_PER_WORKER = 64


def screen(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    seconds: float = SECONDS,
    fields: Fields = None,
) -> Counter[str]:
    """Writes each statement with its `status`, and counts these. `seconds` is Lean's time for each."""
    if not seconds > 0:
        raise LeansieveError(f"seconds is {seconds}; it must be above 0")
    options, statuses = options or LeanOptions(), Counter[str]()
    rows = partial(problem_rows, Path(source), fields, usual_header(options))
    require_json_lines(Path(out))

    def counted(row: Json) -> Json:
        statuses[row["status"]] += 1
        return row

    with claimed([out], [source]):
        if not (total := sum(1 for _ in rows())):
            raise LeansieveError(f"{source}: holds no statement, and no theorem with a `sorry`")
        write_records(
            Path(out), map(counted, tracked(screened(rows(), options, seconds), "screen", total))
        )
    return statuses


def screened(rows: Iterable[Row], options: LeanOptions, seconds: float) -> Iterator[Json]:
    """The rows in their order."""
    firsts: dict[str, str | int] = {}

    def task_for(row: Row) -> Task:
        statement = migrate_syntax(left_open(row["statement"]))
        row = without(row, _WRITTEN) | {"statement": statement}
        first = firsts.setdefault(_identity(statement), row["id"])

        def judged(_: Row, check: Check) -> Row:
            is_copy = first != row["id"]
            found = (
                {"status": "duplicate", "duplicate_of": first}
                if is_copy
                else _status(statement, check, seconds)
            )
            return cast(Row, {**row, "evidence": None, "reason": None, **found})

        return Task({"lean": statement}, judged)

    with closing(Dispatcher(options, cache_folder() / STORE_NAME)) as dispatcher:
        tasks = (dispatcher.submit(task_for(row)) for row in rows)
        for task in run_ahead(tasks, _ROWS_AHEAD_PER_WORKER * dispatcher.size):
            yield dict(task.result.result())


def _identity(statement: str) -> str:
    """Equal if two differ only in comments, layout, options, and names of theorems and variables."""
    words: list[str] = []
    found = iter(theorems(statement))
    for command in commands(statement):
        if command.keyword in THEOREM_WORDS:
            signature = next(found).signature
            numbers = {name: f"${number}" for number, name in enumerate(bound_names(signature))}
            words += [
                "theorem",
                *(numbers.get(w.head, w.head) + w.text[len(w.head) :] for w in signature),
            ]
        elif command.keyword != "set_option":
            words += command.texts
    return digest([SYMBOLS.get(word, word) for word in words] or statement)[:24]


def _status(statement: str, check: Check, seconds: float) -> Json:
    verdict = check(Attempt(statement))
    require_mathlib(verdict.outcome, verdict.error)
    if verdict.outcome in ("error", "environment", "no_theorem"):
        return {"status": "broken", "reason": verdict.error}
    if verdict.valid is None or not (claim := Claim.of(statement)):
        return {"status": "open", "reason": verdict.error if verdict.valid is None else None}
    budget = evidence.Budget(check, seconds)
    is_refuted = claim.examples.tried(claim.examples.conclusion).refuted
    if is_refuted and (lean := evidence.proof_of_falsity(claim, budget)):
        return {"status": "false", "evidence": lean}
    if lean := evidence.proof_of_vacuity(claim, budget):
        return {"status": "vacuous", "evidence": lean}
    if lean := evidence.proof_of_triviality(claim, budget):
        return {"status": "trivial", "evidence": lean}
    # A claim with no variable may be beyond our arithmetic, and still easy for Lean's.
    if (
        not is_refuted
        and not claim.examples.points
        and (lean := evidence.proof_of_falsity(claim, budget))
    ):
        return {"status": "false", "evidence": lean}
    if claim.examples.seem_to_refute():
        return {"status": "doubtful", "reason": "it seems false for some numbers"}
    if verdict.auto_bound:
        return {
            "status": "doubtful",
            "reason": f"Lean takes {', '.join(verdict.auto_bound)} for variables",
        }
    return {"status": "open"}
