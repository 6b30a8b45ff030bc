"""Tactic states in a worker. They outlive it: a new worker replays the steps that led to them."""

import json
import re
from dataclasses import dataclass

from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import LeanProcess, Stopped
from leansieve.lean.processes.warm import WarmProcesses
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.worker.goals import DECLARATIONS, GOALS, Declared, Goal
from leansieve.lean.worker.launcher import WorkerLauncher
from leansieve.lean.worker.requests import Reply, ask
from leansieve.system import LeansieveError
from leansieve.text.lexer import without_comments

_SUGGESTION = re.compile(r"Try this:\s*(?:\[apply\] )?(.+)", re.DOTALL)


class BadStatement(LeansieveError):
    """Lean does not accept the statement, even with `sorry` for a proof."""


@dataclass(frozen=True)
class _Origin:
    parent: "State"
    tactic: str
    apart: bool
    part: int


@dataclass(eq=False)
class State:
    goals: tuple[Goal, ...]
    rename: str | None
    """The `rename_i` that was run to give every local a name."""
    origin: _Origin | None
    process: LeanProcess
    number: int


@dataclass(frozen=True)
class Step:
    tactic: str
    """As the proof should spell it: `exact?` becomes what it found."""
    states: tuple[State, ...] = ()
    error: str | None = None


class TacticSession:
    """One open theorem at a time."""

    declarations: tuple[Declared, ...] = ()
    tactics: frozenset[str] = frozenset()
    """The words that begin a tactic, under the statement's imports."""
    stubs: tuple[str, ...] = ()
    """The definitions under the statement whose body holds a `sorry`."""

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._options = options
        self._launcher = WorkerLauncher(options, toolchain)
        self._warm = WarmProcesses(self._launcher.start, options.memory_mb)
        self._isolated: LeanProcess | None = None
        self._statement = ""
        self._context: str | None = None
        self._needs_isolation = False

    def load_imports(self, statement: str) -> None:
        """`open` does this too; apart, it can be left out of a time budget."""
        try:
            self._warm.for_file(statement)
        except Stopped as stopped:
            raise BadStatement(f"{stopped} (is --project needed?)") from None

    def open(
        self, statement: str, context: str | None = None, seconds: float | None = None
    ) -> State:
        """At the last `sorry`. Given all before its theorem as `context`, the proof may end there."""
        self.load_imports(statement)
        self._statement, self._context, self._needs_isolation = statement, context, False
        try:
            value = self._open(seconds)
        except Stopped as stopped:
            raise BadStatement(str(stopped)) from None
        self.declarations = DECLARATIONS.validate_python(value["declarations"])
        self.stubs, self.tactics = tuple(value["stubs"]), frozenset(value["tactics"])
        return self._state(value["state"], None)

    def _open(self, seconds: float | None = None) -> Reply:
        seconds = seconds or self._options.timeout
        if self._isolated:
            self._isolated.close()
        request = {"op": "theorem", "text": self._statement, "context": self._context}
        if not self._needs_isolation:
            self._process = self._warm.for_file(self._statement)
            reply = ask(self._process, TimeLimit(seconds), **request)
            if reply["outcome"] == "prepare":
                scopes = json.loads(reply["error"])
                self._launcher.instances.give(self._process, self._statement, scopes, may_wait=True)
                reply = ask(self._process, TimeLimit(seconds), **request)
            self._needs_isolation = reply["outcome"] == "own_code"
        if self._needs_isolation:
            self._process = self._isolated = self._launcher.start_isolated(
                self._statement, self._options.runs_own_code
            )
            reply = ask(self._process, TimeLimit(seconds), **request)
        if reply["outcome"] != "valid":
            place = f"line {reply['line']}: " if reply.get("line") else ""
            raise Stopped(reply["outcome"], place + reply["error"])
        value: Reply = reply["value"]
        return value

    def run(self, state: State, tactic: str, seconds: float, *, apart: bool = False) -> Step:
        """With `apart`, each goal that can be proved alone gets a state, and its locals names."""
        if not without_comments(tactic).strip():
            return Step(tactic, error="the step holds no tactic")
        try:
            self._recover(state)
            value = self._ask(state, tactic, seconds, apart)
        except Stopped as stopped:
            return Step(tactic, error=str(stopped))
        for message in value["messages"] if tactic in ("exact?", "apply?", "rw?") else ():
            if found := _SUGGESTION.match(message):
                spelled = self.run(state, found[1].replace("\n  ", "\n"), seconds, apart=apart)
                if spelled.error is None:
                    return spelled
        states = (
            self._state(described, _Origin(state, tactic, apart, part))
            for part, described in enumerate(value["states"])
        )
        return Step(tactic, tuple(states))

    def _ask(self, state: State, tactic: str, seconds: float, apart: bool) -> Reply:
        limit = TimeLimit(seconds, makes_up_denied_time=False)
        may_evaluate = self._options.allow_native and self._options.runs_own_code
        reply = ask(
            self._process, limit, op="tactic", state=state.number, text=tactic, apart=apart,
            allowNative=may_evaluate,
        )  # fmt: skip
        if reply["outcome"] == "own_code" and may_evaluate and not self._needs_isolation:
            # Native evaluation runs the file's code, so this theorem moves to a worker of its own.
            self._needs_isolation = True
            self._open()
            self._recover(state)
            return self._ask(state, tactic, seconds, apart)
        if reply["outcome"] == "crash":
            self._process.close()
        if reply["outcome"] != "valid":
            raise Stopped(reply["outcome"], reply["error"])
        value: Reply = reply["value"]
        return value

    def _state(self, value: Reply, origin: _Origin | None) -> State:
        goals = GOALS.validate_python(value["goals"])
        return State(goals, value["rename"], origin, self._process, value["number"])

    def _recover(self, state: State) -> None:
        if not self._process.is_alive():
            self._open()
        lost = []
        while state.process is not self._process and state.origin:
            lost.append((state, state.origin))
            state = state.origin.parent
        state.process = self._process  # The root is state 0 in every worker.
        for lost_state, origin in reversed(lost):
            again = self._ask(origin.parent, origin.tactic, self._options.timeout, origin.apart)
            lost_state.process = self._process
            lost_state.number = again["states"][origin.part]["number"]

    def close(self) -> None:
        self._launcher.close()
