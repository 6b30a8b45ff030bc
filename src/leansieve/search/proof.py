"""A proof in progress, for a person or an agent."""

import time
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cached_property
from pathlib import Path

from leansieve.lean.options import LeanOptions
from leansieve.lean.worker.tactics import State
from leansieve.recipes.searching import SearchOptions
from leansieve.search.guidance import Guidance
from leansieve.search.page import write_page
from leansieve.search.prover import Workbench
from leansieve.search.searcher import Refusal, Search, Searcher, open_policy
from leansieve.search.tree import Tree
from leansieve.sources.problems import problem_in
from leansieve.system import FileName, LeansieveError, write_text

_HINT_SECONDS = 3
_HINTS = 5


class TacticError(LeansieveError):
    """Lean refused a step. The proof is as it was."""


class Proof(AbstractContextManager["Proof"]):
    """The last theorem of `statement`, proved step by step. Close it, or use `with`."""

    def __init__(
        self,
        statement: str,
        options: LeanOptions | None = None,
        *,
        search: SearchOptions | None = None,
    ) -> None:
        self._options, self._search = options or LeanOptions(), search or SearchOptions()
        self._problem = problem_in(statement)
        self._steps: list[str] = []
        self._tree: Tree | None = None
        with ExitStack() as stack:
            self._bench = stack.enter_context(closing(Workbench(self._options)))
            self._states = [self._bench.open(self._problem, "the theorem")]
            self._resources = stack.pop_all()

    @property
    def goals(self) -> list[str]:
        return [goal.text for goal in self._states[-1].goals]

    @property
    def steps(self) -> list[str]:
        """What `undo` takes back, the last first."""
        return list(self._steps)

    @property
    def proved(self) -> bool:
        """No goal is left, and the strict check accepted the file."""
        return not self.goals

    @property
    def lean(self) -> str:
        """The whole file, with `sorry` for goals that are left."""
        return self._file(["all_goals sorry"] if self.goals else [])

    def _file(self, more: list[str]) -> str:
        return self._problem.file("\n".join([*self._steps, *more]).split("\n"))

    def run(self, tactic: str) -> list[str]:
        """Takes a step and returns the goals, or raises `TacticError`."""
        step = self._bench.session.run(self._open_state(), tactic, self._options.timeout)
        if step.error is not None:
            raise TacticError(step.error)
        if not step.states[0].goals:
            verdict = self._bench.check(self._file([step.tactic]), self._problem.statement)
            if not verdict.valid:
                raise TacticError(f"the strict check answers {verdict.outcome}: {verdict.error}")
        self._steps.append(step.tactic)
        self._states.append(step.states[0])
        return self.goals

    def undo(self) -> list[str]:
        if not self._steps:
            raise TacticError("there is no step to undo")
        self._steps.pop()
        self._states.pop()
        return self.goals

    def hint(self) -> list[str]:
        """Steps that Lean accepts on the first goal, the most promising first. Takes none."""
        first, _ = self._first_goal()
        search = self._new_search(first)
        root, soonest = search.tree.root, time.monotonic() + _HINT_SECONDS

        def enough() -> bool:
            # A cold Lean or a slow policy can spend all of `_HINT_SECONDS` on its first step.
            return time.monotonic() >= soonest and any(not edge.dead for edge in root.edges)

        search.run(lambda _: None, self._search.seconds, enough)
        live = (edge for edge in root.edges if not edge.dead)
        best = sorted(live, key=lambda edge: (edge is not root.proof, -edge.visits))[:_HINTS]
        return ["\n".join(filter(None, [first.rename, edge.tactic])) for edge in best]

    def auto(self, seconds: float | None = None) -> bool:
        """Searches for a proof of the first goal, and takes it as one step."""
        first, has_others = self._first_goal()

        def take(lines: list[str]) -> Refusal | None:
            named = [first.rename, *lines] if first.rename else lines
            try:
                self.run("· " + "\n  ".join(named) if has_others else "\n".join(named))
            except TacticError as error:
                return None, str(error)
            return None

        return self._new_search(first).run(take, seconds or self._search.seconds) is not None

    def save(self, path: FileName) -> None:
        write_text(Path(path), self.lean)

    def save_tree(self, path: FileName) -> None:
        """The last `hint` or `auto`, as a page."""
        if self._tree is None:
            raise LeansieveError("there is no search yet; run hint or auto first")
        write_page(self._tree, "Proof search", Path(path))

    def _open_state(self) -> State:
        if self.proved:
            raise TacticError("no goal is left")
        return self._states[-1]

    def _first_goal(self) -> tuple[State, bool]:
        step = self._bench.session.run(
            self._open_state(), "skip", self._options.timeout, apart=True
        )
        if step.error is not None:
            raise TacticError(step.error)
        return step.states[0], len(step.states) > 1

    @cached_property
    def _searcher(self) -> Searcher:
        guidance = Guidance(self._search)
        policy = self._resources.enter_context(open_policy(self._search))
        return Searcher(self._bench.session, policy, guidance, self._search)

    def _new_search(self, root: State) -> Search:
        search = Search(self._searcher, root, self._problem.context)
        self._tree = search.tree
        return search

    def close(self) -> None:
        self._resources.close()

    def __exit__(self, *_: object) -> None:
        self.close()
