"""The `worker` back end: verdicts from Lean's environment and kernel."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any

from leansieve.lean.client import Reply, WorkerLauncher, ask
from leansieve.lean.options import LeanOptions
from leansieve.lean.process import LeanProcess, Stopped
from leansieve.lean.toolchain import Toolchain
from leansieve.lean.verdict import UNDECIDED, Attempt, Verdict
from leansieve.lean.warm import WarmProcesses

STRICT_CHECKS = ("errors", "whole_file", "theorem", "kernel", "axioms")


class StrictChecker:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._options, self._toolchain = options, toolchain
        self._launcher = WorkerLauncher(options, toolchain)
        self._warm = WarmProcesses(self._launcher.start, options.memory_mb)
        self._meaning = lru_cache(maxsize=256)(self._find_meaning)
        self._spent = 0.0

    def check(self, attempt: Attempt, timeout: float) -> Verdict:
        self._spent = 0.0
        try:
            reply = self._judge(attempt, timeout)
            parses = None if reply["outcome"] in UNDECIDED else reply.get("parses", True)
            verdict = Verdict(
                reply["outcome"], reply.get("error"), reply.get("line"), parses,
                error_column=reply.get("column"),
            )  # fmt: skip
        except Stopped as stopped:
            verdict = stopped.verdict
        native = "native_allowed" if self._options.allow_native else None
        checks = *STRICT_CHECKS, attempt.statement and "statement", native
        return verdict.backed_by("worker", self._toolchain.name, self._spent, *checks)

    def _judge(self, attempt: Attempt, timeout: float) -> Reply:
        statement = self._meaning(attempt.statement) if attempt.statement else None
        self._spent = 0.0
        demands = {
            "allowNative": self._options.allow_native,
            "meaning": statement and statement.get("value"),
        }
        request: dict[str, Any] = {"op": "check", "text": attempt.lean, **demands}
        reply = self._ask(self._warm.for_file(attempt.lean), timeout, **request)
        if reply["outcome"] == "timeout":
            self._warm.count_leak(attempt.lean)
        if reply["outcome"] == "isolate":
            self._spent = 0.0
            with self._isolated(attempt.lean) as process:
                folder = str(process.scratch)
                reply = self._ask(process, timeout, **request, folder=folder)
                if reply["outcome"] == "valid":
                    with self._isolated(attempt.lean) as second:
                        evidence = {"folder": folder, "evidence": reply["value"], **demands}
                        reply = self._ask(second, timeout, op="confirm", **evidence)
        if reply["outcome"] == "valid" and statement and statement["outcome"] != "valid":
            error = f"the statement itself fails ({statement['outcome']}): {statement['error']}"
            return {"outcome": "environment", "error": error}
        return reply

    def _find_meaning(self, statement: str) -> Reply:
        """Under the statement's own imports: the attempt's might give its words other meanings."""
        request = {"op": "meaning", "text": statement}
        try:
            reply = ask(self._warm.for_file(statement), self._options.timeout, **request)
            if reply["outcome"] == "isolate":
                with self._isolated(statement) as process:
                    reply = ask(process, self._options.timeout, **request)
        except Stopped as stopped:
            return {"outcome": stopped.verdict.outcome, "error": str(stopped)}
        return reply

    @contextmanager
    def _isolated(self, source: str) -> Iterator[LeanProcess]:
        with closing(self._launcher.start(source, isolated=True)) as process:
            yield process

    def _ask(self, process: LeanProcess, timeout: float, **request: Any) -> Reply:
        started = time.perf_counter()
        try:
            reply = ask(process, max(timeout - self._spent, 0.001), **request)
        finally:
            self._spent += time.perf_counter() - started
        if reply["outcome"] == "crash":
            process.close()
        return reply

    def close(self) -> None:
        self._launcher.close()
