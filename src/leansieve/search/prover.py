"""Takes one statement from Lean's first goal to a strictly checked file."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import TESTED_VERSION, find_toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.lean.worker.building import WorkerUnavailable
from leansieve.lean.worker.tactics import BadStatement, State, TacticSession
from leansieve.search.searcher import Refusal, Search, Searcher
from leansieve.search.tree import Tree
from leansieve.syntax.files.declarations import declarations
from leansieve.syntax.files.goals import answers_of, claims_in
from leansieve.syntax.files.problem import Problem
from leansieve.system import LeansieveError, note


class Workbench:
    """A worker for tactic states, and a second one, which no tactic has touched, for verdicts."""

    def __init__(self, options: LeanOptions) -> None:
        if options.backend != "worker" or options.ray:
            raise LeansieveError(
                f"`prove` and `repair` need the whole worker on this machine, which works with "
                f"Lean {TESTED_VERSION}"
            )
        toolchain, self._timeout = find_toolchain(options.project), options.timeout
        try:
            self.session = TacticSession(options, toolchain)
        except WorkerUnavailable as error:
            raise LeansieveError(
                f"`prove` and `repair` need the whole worker, but {error}"
            ) from None
        self._checker = StrictChecker(options, toolchain)

    def open(self, problem: Problem, name: str) -> State:
        root = self.session.open(problem.statement)
        if stubs := ", ".join(self.session.stubs):
            note(f"Warning: {name} rests on {stubs}, stubbed with sorry; no proof will count.")
        return root

    def check(self, lean: str, statement: str | None, seconds: float | None = None) -> Verdict:
        """`seconds` is all that can be spared now. Alone, the file must keep only the usual limit."""
        seconds = seconds or self._timeout
        limit = TimeLimit(seconds, leeway=max(0, self._timeout - seconds))
        return self._checker.check_under(Attempt(lean, statement), limit)

    def warm_up(self, statement: str, attempts: Sequence[str]) -> None:
        """What the worker for verdicts does only once: imports, instances and indexes."""
        self.check(statement, None)
        for attempt in attempts:
            self._checker.warm_up(attempt)

    def close(self) -> None:
        self.session.close()
        self._checker.close()


@dataclass(frozen=True)
class Result:
    lean: str | None = None
    lean_calls: int = 0
    seconds: float = 0.0
    error: str | None = None
    tree: Tree | None = None


def search_all(
    statement: str, name: str, bench: Workbench, searcher: Searcher, budget: float
) -> tuple[Result, list[tuple[Problem, Tree]]]:
    """Proves the goals in their order, in one budget of time. Also returns each goal's search."""
    lean, calls, seconds = statement, 0, 0.0
    searches: list[tuple[Problem, Tree]] = []
    goals = claims_in(statement)
    error = None if goals else "it holds no theorem, lemma or example"
    for goal in goals:
        # Proofs hold no declaration, so a goal keeps its place among them.
        goal = declarations(lean)[declarations(statement).index(goal)]
        problem = Problem.at(lean, goal)
        try:
            found = search_for(problem, name, bench, searcher, budget - seconds)
        except BadStatement as bad:
            found = Result(error=f"the statement fails: {bad}")
        calls, seconds = calls + found.lean_calls, seconds + found.seconds
        searches += [(problem, found.tree)] if found.tree else []
        if found.lean is None:
            return Result(None, calls, seconds, found.error), searches
        proof = found.lean[len(problem.opening) - len(" := by") :].removesuffix(problem.closing)
        rest = lean[goal.end :]
        lean = lean[: goal.signature_end] + proof.rstrip() + (rest if rest.strip() else "\n")
    if goals and (len(goals) > 1 or lean != found.lean or answers_of(statement)):
        verdict = bench.check(lean, statement)
        error = None if verdict.valid else _refusal(verdict)
    return Result(None if error else lean, calls, seconds, error), searches


def _refusal(verdict: Verdict) -> str:
    return f"the strict check refused a proof ({verdict.outcome}): {verdict.error}"


class _SpoiledFile(Exception):
    """The file fails whatever the proof."""


def search_for(
    problem: Problem, name: str, bench: Workbench, searcher: Searcher, seconds: float
) -> Result:
    bench.session.load_imports(problem.statement)
    started = time.monotonic()
    root = bench.open(problem, name)
    if stubs := ", ".join(bench.session.stubs):
        return Result(error=f"the statement rests on {stubs}, stubbed with sorry")
    search, first_line = Search(searcher, root, problem.context), problem.opening.count("\n") + 2
    error = None

    def confirm(lines: list[str]) -> Refusal | None:
        nonlocal error
        verdict = bench.check(problem.file(lines), problem.statement)
        if verdict.valid:
            return None
        error = _refusal(verdict)
        if (verdict.error_line or first_line) <= problem.context.count("\n"):
            raise _SpoiledFile
        return verdict.error_line and verdict.error_line - first_line, str(verdict.error)

    try:
        lines = search.run(confirm, seconds - (time.monotonic() - started))
    except _SpoiledFile:
        lines = None
    if not search.lean_calls and searcher.options.policy:
        error = "the policy gave no tactic, or none in time"
    lean, error = (problem.file(lines), None) if lines else (None, error)
    return Result(lean, search.lean_calls, time.monotonic() - started, error, search.tree)
