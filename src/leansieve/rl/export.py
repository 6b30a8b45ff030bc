"""`export`: labelled attempts as data that TRL's SFT and DPO trainers load unchanged."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

from leansieve.dataset.labels import outcome_of
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Task
from leansieve.lean.pool.store import STORE_NAME
from leansieve.records import Fields, Row, write_records
from leansieve.records.schema import theorem_of
from leansieve.rl.cleaning import has_search, is_vacuous, pruned, with_searches_replaced
from leansieve.rl.examples import Examples, distinct, with_proof
from leansieve.rl.results import result_rows
from leansieve.system import FileName, LeansieveError, cache_folder, note, tracked
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed
from leansieve.system.parallel import run_ahead

_PROBLEMS_AHEAD_PER_WORKER = 64


def export(
    source: FileName,
    out: FileName,
    kind: Literal["sft", "preference"],
    options: LeanOptions | None = None,
    *,
    per_problem: int | None = None,
    pass_rates: tuple[float, float] = (0, 1),
    chat: bool = False,
    prune: bool = False,
    flag_vacuous: bool = False,
    fields: Fields = None,
) -> int:
    """Writes training data for a prover, and returns the number of rows.

    Lean runs only for `prune` and `flag_vacuous`, and for a proof that calls `exact?`.
    """
    if kind not in ("sft", "preference"):
        raise LeansieveError(f"cannot export as {kind!r}; use sft or preference")
    if not 0 <= pass_rates[0] <= pass_rates[1] <= 1 or (
        per_problem is not None and per_problem < 1
    ):
        raise LeansieveError(
            "pass rates go from 0 to 1, the lower first, and the cap is at least 1"
        )
    with claimed([out], [source]), ExitStack() as stack:
        rows, places, searches = DiskList[Row](), defaultdict(list), False
        for row in result_rows(source, fields):
            if outcome_of(row) not in (None, "skipped"):
                places[theorem_of(row)].append(len(rows))
                rows.append(row)
                searches |= outcome_of(row) == "valid" and has_search(row["lean"])
                chat |= isinstance(row.get("prompt"), list)  # A column has one type.
        if not places:
            raise LeansieveError(f"{source}: no row has a verdict; run `leansieve label`")
        grouped = ([rows[place] for place in attempts] for attempts in places.values())
        problems = (
            Examples(attempts, per_problem)
            for attempts in tracked(grouped, "export", len(places))
            if pass_rates[0] <= _pass_rate(attempts) <= pass_rates[1]
        )
        chosen: Iterator[Examples] = (
            p for p in problems if p.proofs and (kind == "sft" or p.failures)
        )
        if prune or flag_vacuous or searches:
            dispatcher = Dispatcher(options or LeanOptions(), cache_folder() / STORE_NAME)
            chosen = _cleaned(chosen, stack.enter_context(closing(dispatcher)), prune, flag_vacuous)
        return write_records(Path(out), (row for p in chosen for row in p.rows(kind, chat)))


def _pass_rate(attempts: list[Row]) -> float:
    samples = [row for row in attempts if not row.get("round")] or attempts
    return sum(outcome_of(row) == "valid" for row in samples) / len(samples)


def _cleaned(
    problems: Iterator[Examples], dispatcher: Dispatcher, prune: bool, flag_vacuous: bool
) -> Iterator[Examples]:
    def submitted(problem: Examples) -> tuple[Examples, Task]:
        def tidied(row: Row, check: Check) -> Row:
            lean = with_searches_replaced(row["lean"], problem.statement, check)
            return with_proof(row, pruned(lean, problem.statement, check) if prune else lean)

        def clean(row: Row, check: Check) -> Row:
            problem.proofs = distinct(tidied(proof, check) for proof in problem.proofs)
            if flag_vacuous:
                problem.flags = {"vacuous": is_vacuous(problem.statement, check)}
            return row

        return problem, dispatcher.submit(Task(problem.proofs[0], clean))

    searching = 0
    for problem, task in run_ahead(
        map(submitted, problems), _PROBLEMS_AHEAD_PER_WORKER * dispatcher.size
    ):
        task.result.result()
        searching += sum(has_search(proof["lean"]) for proof in problem.proofs)
        yield problem
    if searching:
        note(
            f"Warning: {searching} proofs still call `exact?`, as Lean gave nothing to put in its "
            "place. Is --project needed?"
        )
