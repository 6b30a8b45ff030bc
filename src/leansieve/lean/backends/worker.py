"""The `worker` back end: verdicts from Lean's environment and kernel."""

import json
from contextlib import closing, suppress
from dataclasses import replace
from threading import Event
from typing import Any

from cachetools import LRUCache

from leansieve.lean.broken_statements import statement_error
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.processes.warm import WarmProcesses
from leansieve.lean.speedups.indexes import first_uses, unindexed
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import UNDECIDED, Attempt, Verdict, blaming_imports
from leansieve.lean.worker.launcher import WorkerLauncher
from leansieve.lean.worker.requests import Reply, ask
from leansieve.lean.worker.untrusted import vetted
from leansieve.syntax.files.goals import answers_in_claims, with_sorry
from leansieve.text.header import imports_end

STRICT_CHECKS = ("errors", "whole_file", "theorem", "kernel", "axioms")
_STATEMENTS_KEPT = 256
_NEEDS_ISOLATION = ("own_code", "near_limit", "recount")
_PASSING_FAILURES = ("timeout", "memory", "crash")
_REFUSED = {"outcome": "unchecked", "error": "it runs code of its own, which is not allowed here"}


class StrictChecker:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._options, self._toolchain = options, toolchain
        self._launcher = WorkerLauncher(options, toolchain)
        self._warm = WarmProcesses(self._launcher.start, options.memory_mb)
        self._statements = LRUCache[str, Reply](_STATEMENTS_KEPT)

    def check(self, attempt: Attempt, timeout: float, abandoned: Event | None = None) -> Verdict:
        return self.check_under(attempt, TimeLimit(timeout, abandoned=abandoned))

    def check_under(self, attempt: Attempt, limit: TimeLimit) -> Verdict:
        try:
            verdict = _verdict_of(self._judge(attempt, limit), attempt.all_messages)
        except Stopped as stopped:
            verdict = blaming_imports(stopped.verdict, attempt, self._compiles)
        if verdict.valid and "answer(sorry)" in (attempt.statement or ""):
            chosen = answers_in_claims(attempt.lean)
            answers = ({"name": "answer", "value": text, "restates": same} for text, same in chosen)
            verdict = replace(verdict, answers=(*verdict.answers, *answers))
        native = "native_allowed" if self._options.allow_native else None
        checks = *STRICT_CHECKS, attempt.statement and "statement", native
        return verdict.backed_by("worker", self._toolchain.name, limit, *checks)

    def warm_up(self, source: str) -> None:
        """`check` does this too; apart, it can be left out of a time budget."""
        with suppress(Stopped):
            self._build_indexes(source, self._warm.for_file(source))

    def _judge(self, attempt: Attempt, limit: TimeLimit) -> Reply:
        statement = self._read(attempt.statement) if attempt.statement else None
        if statement and statement["outcome"] not in ("valid", *_PASSING_FAILURES):
            return _blaming(statement)
        reply = self.check_shared(attempt, statement, limit)
        # The code may be the statement's, which only an isolated worker can tell.
        may_run = self._options.runs_own_code or (statement and statement["isolated"])
        if reply["outcome"] == "near_limit" or (reply["outcome"] == "own_code" and may_run):
            limit.restart()
            reply = self._check_alone(attempt, statement, limit)
        if reply["outcome"] == "own_code":
            return reply | _REFUSED
        if reply["outcome"] == "valid" and statement and statement["outcome"] != "valid":
            del self._statements[attempt.statement or ""]  # A crash or a limit may not come again.
            return _blaming(statement)
        return reply

    def check_shared(self, attempt: Attempt, statement: Reply | None, limit: TimeLimit) -> Reply:
        """The reply of a worker with every speed-up, which may decline to give a verdict."""
        process = self._warm.for_file(attempt.lean)
        reply = self._check_in(process, attempt, statement, limit)
        # With a sibling's work it kept the limit. Whether it does so alone, only trying can tell.
        if reply.get("savedMilliseconds", 0) / 1000 - limit.leeway > limit.left > 0:
            limit.restart()
            reply = self._check_in(process, attempt, statement, limit, afresh=True)
        if limit.left <= 0:
            self._warm.count_leak(attempt.lean)
        return reply

    def _check_alone(self, attempt: Attempt, statement: Reply | None, limit: TimeLimit) -> Reply:
        """As plain `lean` would. Whatever that process says, only a shared one can confirm a proof."""
        with self._isolated(attempt.lean, self._options.runs_own_code) as process:
            reply = vetted(self._ask(process, limit, statement, **_request(attempt)))
        if reply["outcome"] != "valid":
            return reply
        # The kernel's second pass is our doing, so it has a limit of its own.
        again = TimeLimit(limit.seconds + limit.leeway, abandoned=limit.abandoned)
        process, evidence = self._warm.for_file(attempt.lean), reply["value"]["evidence"]
        confirmed = self._ask(process, again, statement, op="confirm", evidence=evidence)
        if confirmed["outcome"] != "valid":
            return confirmed
        return reply | {"value": reply["value"] | confirmed["value"]}

    def _check_in(
        self,
        process: LeanProcess,
        attempt: Attempt,
        statement: Reply | None,
        limit: TimeLimit,
        **more: Any,
    ) -> Reply:
        while True:
            lacking = unindexed(attempt.lean, process)
            request = _request(attempt) | more
            reply = self._ask(process, limit, statement, unindexed=lacking, **request)
            if reply["outcome"] == "index":
                self._build_indexes(attempt.lean, process)
            elif reply["outcome"] == "prepare":
                self._launcher.instances.give(process, attempt.lean, json.loads(reply["error"]))
            elif reply["outcome"] == "recount":
                more |= {"bare": True}
            else:
                break
            limit.restart()
        self._launcher.instances.after_check(process, attempt.lean, limit.spent)
        return reply

    def _build_indexes(self, source: str, process: LeanProcess) -> None:
        for example in first_uses(source, process):
            warm_up = Attempt(f"{source[: imports_end(source)]}\n{example}")
            self._check_in(process, warm_up, None, TimeLimit(IMPORT_SECONDS))

    def _compiles(self, statement: str) -> bool:
        return bool(self._read(statement)["outcome"] == "valid")

    def _read(self, statement: str) -> Reply:
        """Under the statement's own imports: the attempt's might give its words other meanings."""
        if statement in self._statements:
            return self._statements[statement]
        request, seconds = {"op": "statement", "text": with_sorry(statement)}, self._options.timeout
        is_isolated = False
        try:
            reply = self._ask(self._warm.for_file(statement), TimeLimit(seconds), None, **request)
            if is_isolated := reply["outcome"] in _NEEDS_ISOLATION:
                with self._isolated(statement, runs_own_code=True) as process:
                    reply = self._ask(process, TimeLimit(seconds), None, **request)
        except Stopped as stopped:
            reply = {"outcome": stopped.verdict.outcome, "error": str(stopped)}
        self._statements[statement] = reply = reply | {"isolated": is_isolated}
        return reply

    def _isolated(self, source: str, runs_own_code: bool) -> closing[LeanProcess]:
        return closing(self._launcher.start_isolated(source, runs_own_code))

    def _ask(
        self, process: LeanProcess, limit: TimeLimit, statement: Reply | None, **request: Any
    ) -> Reply:
        goals = statement and statement.get("value")
        reply = ask(
            process, limit, allowNative=self._options.allow_native, statement=goals, **request
        )
        if reply["outcome"] == "crash":
            process.close()
        return reply

    def close(self) -> None:
        self._launcher.close()


def _request(attempt: Attempt) -> dict[str, Any]:
    goes_on = attempt.all_messages and not attempt.stops_early
    return {
        "op": "check",
        "text": attempt.lean,
        "allMessages": attempt.all_messages,
        "goesOn": goes_on,
    }


def _blaming(statement: Reply) -> Reply:
    is_import = statement["outcome"] == "environment"
    error = statement["error"] if is_import else statement_error(statement["error"])
    return {"outcome": "environment", "error": error}


def _verdict_of(reply: Reply, with_messages: bool) -> Verdict:
    details = reply.get("value") or reply
    return Verdict(
        reply["outcome"],
        reply.get("error"),
        reply.get("line"),
        None if reply["outcome"] in UNDECIDED else reply.get("parses", True),
        error_column=reply.get("column"),
        error_end_line=reply.get("endLine"),
        step_line=reply.get("stepLine"),
        goals=reply.get("goals"),
        messages=reply.get("messages", []) if with_messages else None,
        sorries=reply.get("sorries", []),
        answers=tuple(details.get("answers", ())),
        auto_bound=tuple(dict.fromkeys(details.get("autoBound", ()))),
    )
