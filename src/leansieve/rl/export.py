"""`export`: labelled attempts as data that TRL's SFT and DPO trainers load unchanged."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

from leansieve.dataset.labels import kind_of, outcome_of
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Task
from leansieve.lean.pool.store import STORE_NAME
from leansieve.records import Fields, Json, Row, read_records, write_records
from leansieve.records.schema import theorem_of
from leansieve.rl.cleaning import is_vacuous, pruned
from leansieve.syntax.files.declarations import statement_of
from leansieve.syntax.files.goals import with_sorry
from leansieve.system import FileName, LeansieveError, cache_folder, tracked
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed
from leansieve.system.parallel import run_ahead
from leansieve.text.header import bare_code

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

    Only `prune` and `flag_vacuous` run Lean.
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
        problems = (
            _Problem(attempts, per_problem)
            for attempts in tracked(_by_problem(source, fields), "export")
            if pass_rates[0] <= _pass_rate(attempts) <= pass_rates[1]
        )
        chosen: Iterator[_Problem] = (
            p for p in problems if p.proofs and (kind == "sft" or p.failures)
        )
        if prune or flag_vacuous:
            dispatcher = Dispatcher(options or LeanOptions(), cache_folder() / STORE_NAME)
            chosen = _cleaned(chosen, stack.enter_context(closing(dispatcher)), prune, flag_vacuous)
        return write_records(Path(out), (row for p in chosen for row in p.rows(kind, chat)))


def _by_problem(source: FileName, fields: Fields) -> Iterator[list[Row]]:
    rows, places = DiskList[Row](), defaultdict(list)
    for row in read_records(source, fields=fields):
        if outcome_of(row) not in (None, "skipped"):
            places[theorem_of(row)].append(len(rows))
            rows.append(row)
    if not places:
        raise LeansieveError(f"{source}: no row has a verdict; run `leansieve label`")
    return ([rows[place] for place in attempts] for attempts in places.values())


def _pass_rate(attempts: list[Row]) -> float:
    return sum(outcome_of(row) == "valid" for row in attempts) / len(attempts)


def _distinct(texts: Iterable[str]) -> list[str]:
    """The shortest first. Those that differ only in comments and layout count once."""
    found: dict[str, str] = {}
    for text in texts:
        found.setdefault(bare_code(text), text)
    return [found[code] for code in sorted(found, key=len) if code]


class _Problem:
    def __init__(self, attempts: list[Row], cap: int | None) -> None:
        valid = [row for row in attempts if outcome_of(row) == "valid"]
        first = (valid or attempts)[0]
        self.name = theorem_of(first)
        self.statement = with_sorry(first.get("statement") or statement_of(first["lean"]) or "")
        self.proofs = _distinct(row["lean"] for row in valid)[:cap]
        # A time-out, or an error in the claim, does not show that a proof is the worse one.
        failed = (r for r in attempts if r.get("valid") is False and outcome_of(r) != "timeout")
        accepted = {bare_code(row["lean"]) for row in valid}
        failures = _distinct(row["lean"] for row in failed if kind_of(row) != "statement")
        self.failures = [text for text in failures if bare_code(text) not in accepted]
        self.flags: Json = {}

    def rows(self, kind: str, chat: bool) -> Iterator[Json]:
        def turn(role: str, text: str) -> str | list[Json]:
            return [{"role": role, "content": text}] if chat else text

        prompt = turn("user", f"Complete this Lean 4 code:\n\n{_fenced(self.statement)}\n\n")
        shared = {"problem": self.name, "statement": self.statement, **self.flags}
        # Failures of a proof's own length first, so that a prover cannot learn length alone.
        unused: list[str] = []
        for proof in self.proofs:
            answer = turn("assistant", _fenced(proof))
            if kind == "sft":
                yield {"prompt": prompt, "completion": answer, **shared}
            else:
                unused = unused or sorted(self.failures, key=len)
                rejected = turn("assistant", _fenced(_taken_nearest(unused, len(proof))))
                yield {"prompt": prompt, "chosen": answer, "rejected": rejected, **shared}


def _taken_nearest(texts: list[str], length: int) -> str:
    """Removes and returns the text nearest to that length. `texts` are sorted by theirs."""
    above = bisect_left(texts, length, key=len)
    neighbours = range(max(above - 1, 0), min(above + 1, len(texts)))
    return texts.pop(min(neighbours, key=lambda place: abs(len(texts[place]) - length)))


def _fenced(lean: str) -> str:
    return f"```lean4\n{lean.strip()}\n```"


def _cleaned(
    problems: Iterator[_Problem], dispatcher: Dispatcher, prune: bool, flag_vacuous: bool
) -> Iterator[_Problem]:
    def submitted(problem: _Problem) -> tuple[_Problem, Task]:
        def clean(row: Row, check: Check) -> Row:
            if prune:
                problem.proofs = _distinct(
                    pruned(proof, problem.statement, check) for proof in problem.proofs
                )
            if flag_vacuous:
                problem.flags = {"vacuous": is_vacuous(row["lean"], check)}
            return row

        return problem, dispatcher.submit(Task({"lean": problem.proofs[0]}, clean))

    for problem, task in run_ahead(
        map(submitted, problems), _PROBLEMS_AHEAD_PER_WORKER * dispatcher.size
    ):
        task.result.result()
        yield problem
