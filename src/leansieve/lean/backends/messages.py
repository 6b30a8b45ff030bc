"""Verdicts from Lean's messages, for the back ends that cannot see its environment.

Commands appended to the file make Lean print each theorem's axioms between two marks. A file that
could forge or hide messages is `unchecked`, because nothing here could tell.
"""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from threading import Event
from typing import Any, NamedTuple

from cachetools import LRUCache

from leansieve.lean.backends.statement_text import compared_as_text
from leansieve.lean.broken_statements import statement_error
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import Stopped
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Attempt, Verdict, blaming_imports
from leansieve.records import Json
from leansieve.syntax.files.commands import commands
from leansieve.syntax.files.declarations import declarations, theorems
from leansieve.syntax.files.goals import goals_of, with_sorry
from leansieve.text.header import imports_end
from leansieve.text.lexer import code_tokens

MESSAGE_CHECKS = ("errors", "whole_file", "theorem_in_text", "sorry_warnings", "printed_axioms")
_STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
_NATIVE_AXIOM = re.compile(r"Lean\.(ofReduceBool|ofReduceNat|trustCompiler)|.*\b_native\..*")
_NATIVE_WORDS = {"native_decide", "bv_decide", "bv_decide?", "bv_check", "native"}
_UNTRUSTED_WORDS = {
    *("#guard_msgs", "#eval", "#eval!", "run_cmd", "run_meta", "run_elab", "run_tac", "by_elab"),
    *("elab", "elab_rules", "macro", "macro_rules", "simproc", "dsimproc", "unsafe", "warn.sorry"),
    *("implemented_by", "extern", "command_elab", "term_elab", "tactic", "csimp"),
    *("autoParam", "Lean", "doc.verso", "quotPrecheck", "eval%", "run_conv", "#guard"),
}
_STATEMENTS_WORDS = {"#guard", "#eval", "macro", "macro_rules", "tactic"}
_STATEMENTS_KEPT = 256
_MAY_ADMIT = {"apply?", "exact?", "rw?", "hint"}
_MISSING_IMPORT = re.compile(r"unknown (module prefix|package)|object file .* does not exist")


class Message(NamedTuple):
    severity: str
    line: int
    text: str
    column: int | None = None
    end_line: int | None = None

    def as_json(self) -> Json:
        severity = self.severity.replace("information", "info")
        return {
            "severity": severity,
            "pos": {"line": self.line, "column": self.column or 0},
            "data": self.text,
        }


def messages_of(entries: Iterable[Mapping[str, Any]]) -> list[Message]:
    """`lean --json`, the REPL and Kimina all spell a message alike."""
    return [
        Message(
            entry["severity"], entry["pos"]["line"], entry["data"], entry["pos"].get("column"),
            (entry.get("endPos") or {}).get("line"),
        )
        for entry in entries
    ]  # fmt: skip


def repl_messages(reply: Mapping[str, Any]) -> list[Message]:
    # A missing `env` is no failure: the REPL in Kimina's Docker image never sends one.
    if "message" in reply:
        raise Stopped("crash", str(reply["message"]))
    found = messages_of(reply.get("messages") or [])
    return found + [
        Message("warning", (gap.get("pos") or {}).get("line", 1), "declaration uses 'sorry'")
        for gap in reply.get("sorries") or []
    ]


def words_of_own_code(source: str) -> set[str]:
    """The words by which a file could run code or skip the kernel. Only the worker can be sure."""
    words = {
        token.text for token in code_tokens(source[imports_end(source) :]) if token.kind == "name"
    }
    bare = {word: word.replace("«", "").replace("»", "").removeprefix("_root_.") for word in words}
    return {
        word
        for word, name in bare.items()
        if name in _UNTRUSTED_WORDS or name.startswith(("debug.", "Lean."))
    }


def _untrusted_words(attempt: Attempt) -> set[str]:
    """A test or a macro that the attempt copies from its statement is the user's, and is trusted."""
    words = words_of_own_code(attempt.lean)
    if not (attempt.statement and words and words <= _STATEMENTS_WORDS):
        return words
    given = {tuple(command.texts) for command in commands(attempt.statement)}
    added = (
        command.texts for command in commands(attempt.lean) if tuple(command.texts) not in given
    )
    return words_of_own_code(" ".join(chain.from_iterable(added)))


class MessageChecker(ABC):
    backend: str

    def __init__(self, toolchain: str, options: LeanOptions) -> None:
        self._toolchain_name, self._allow_native = toolchain, options.allow_native
        self._refuses_code = options.own_code is False
        self._statement_errors = LRUCache[str, str | None](_STATEMENTS_KEPT)

    @abstractmethod
    def run(self, source: str, limit: TimeLimit) -> Sequence[Message]:
        """Lean's messages on the file. Raises `Stopped`."""

    def confirmed(self, source: str, limit: TimeLimit) -> Verdict:
        """The last word on a file that `run` has just been given, and that passed all other checks."""
        return Verdict("valid")

    def check(self, attempt: Attempt, timeout: float, abandoned: Event | None = None) -> Verdict:
        mark = secrets.token_hex(8)
        names = [theorem.name for theorem in theorems(attempt.lean) if theorem.name]
        probes, limit = (
            "".join(f"#print axioms {name}\n" for name in names),
            TimeLimit(timeout, abandoned=abandoned),
        )
        try:
            if self._refuses_code and (words := _untrusted_words(attempt)):
                raise Stopped(
                    "unchecked", f"`{min(words)}` may run code, which is not allowed here"
                )
            source = f'{attempt.lean}\n#print "{mark}"\n{probes}#print "{mark}"\n'
            messages = self.run(source, limit)
            verdict = self._judge(attempt, messages, mark, len(names))
            if verdict.valid:
                verdict = self.confirmed(source, limit)
            if attempt.all_messages:
                last_line = attempt.lean.count("\n") + 1
                found = [message.as_json() for message in messages if message.line <= last_line]
                verdict = replace(verdict, messages=found)
        except Stopped as stopped:
            verdict = stopped.verdict
        verdict = blaming_imports(verdict, attempt, partial(self._compiles, timeout))
        if verdict.valid is False and attempt.statement:
            with suppress(Stopped):
                if error := self._error_in(attempt.statement, timeout):
                    verdict = Verdict("environment", statement_error(error))
        native = "native_allowed" if self._allow_native else None
        checks = *MESSAGE_CHECKS, *verdict.checks, attempt.statement and "statement_text", native
        return verdict.backed_by(self.backend, self._toolchain_name, limit, *checks)

    def _compiles(self, timeout: float, statement: str) -> bool:
        try:
            return self._error_in(statement, timeout) is None
        except Stopped:
            return False

    def _error_in(self, statement: str, timeout: float) -> str | None:
        if statement not in self._statement_errors:
            messages = self.run(with_sorry(statement), TimeLimit(timeout))
            errors = (message.text for message in messages if message.severity == "error")
            self._statement_errors[statement] = next(errors, None)
        return self._statement_errors[statement]

    def _judge(
        self, attempt: Attempt, messages: Sequence[Message], mark: str, named: int
    ) -> Verdict:
        last_line = attempt.lean.count("\n") + 1
        marks = [message.line for message in messages if message.text.strip() == mark]
        probes_start = min(marks) if len(marks) == 2 else float("inf")
        for severity, line, text, column, end_line in messages:
            if severity == "error" and line <= probes_start:
                outcome = "environment" if _MISSING_IMPORT.match(text) else "error"
                column = column if line <= last_line else len(attempt.lean.rpartition("\n")[2])
                return Verdict(
                    outcome, text, min(line, last_line), error_column=column,
                    error_end_line=end_line and min(end_line, last_line),
                )  # fmt: skip
        if len(marks) != 2:
            return Verdict("unchecked", "Lean did not reach the end of the file")
        reports = [
            text
            for severity, line, text, *_ in messages
            if line > probes_start and severity != "error" and "axioms" in text
        ]
        axioms = {
            name.strip()
            for report in reports
            for listed in re.findall(r"depends on axioms: \[(.*)\]", report, re.DOTALL)
            for name in listed.split(",")
        }
        for severity, line, text, *_ in messages:
            if severity == "warning" and re.match(r"declaration uses .sorry", text):
                return Verdict("sorry", text, min(line, last_line))
        if "sorryAx" in axioms:
            return Verdict("sorry", "a theorem rests on sorry")
        return self._judge_text(attempt, axioms, len(reports) >= named)

    def _judge_text(self, attempt: Attempt, axioms: set[str], all_reported: bool) -> Verdict:
        words = {token.text for token in code_tokens(attempt.lean) if token.kind == "name"}
        for name in sorted(axioms - _STANDARD_AXIOMS):
            if not (self._allow_native and _NATIVE_AXIOM.fullmatch(name)):
                return Verdict("axiom", f"a theorem rests on the axiom {name}")
        # Only named theorems are asked about, so the text has to stand in for the others.
        has_others = any(not (d.is_theorem and d.name) for d in declarations(attempt.lean))
        native = has_others and not self._allow_native and words & _NATIVE_WORDS
        if "axiom" in words or native:
            return Verdict("axiom", "the file declares an axiom or evaluates natively")
        goals = goals_of(attempt.statement or "")
        if not theorems(attempt.lean) and all(goal.is_theorem for goal in goals):
            return Verdict("no_theorem", "the file holds no theorem, lemma or example")
        untrusted = _untrusted_words(attempt) | {word for word in words if "sorryAx" in word}
        # Lean 4.9 can drop a declaration after these without a message. A named one is then missed.
        untrusted |= words & _MAY_ADMIT if has_others else set()
        if untrusted or not all_reported:
            cause = f"`{min(untrusted)}`" if untrusted else "these theorems"
            return Verdict("unchecked", f"only the worker back end can audit {cause}")
        return (
            compared_as_text(attempt.lean, attempt.statement)
            if attempt.statement
            else Verdict("valid")
        )
