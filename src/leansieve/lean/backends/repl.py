"""The `repl` back end: the community REPL, with each set of imports loaded once."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from leansieve.lean.backends.heartbeats import is_about_limit, is_far_from_limit
from leansieve.lean.backends.messages import (
    Message,
    MessageChecker,
    repl_messages,
    words_of_own_code,
)
from leansieve.lean.backends.process import PerFileChecker
from leansieve.lean.backends.replay import Replayer
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.processes.warm import WarmProcesses
from leansieve.lean.speedups.allocator import can_preload
from leansieve.lean.speedups.indexes import first_uses
from leansieve.lean.speedups.native import with_library
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Verdict
from leansieve.syntax.tactics.proof import Proof
from leansieve.system import LeansieveError, first_line, note
from leansieve.text.header import imports_end
from leansieve.text.lexer import blank
from leansieve.text.lines import line_start

_MAX_REPLY_BYTES = 64_000_000
_MAY_EVALUATE = re.compile(r"IO\b|native|bv_")
_PROBING_SECONDS = 5
_NATIVE_SPEED_UP = 6
"""Compiled tactics do this many seconds of the interpreter's work in one."""

_replays: dict[tuple[Path, str], bool] = {}
"""For each REPL and Lean, whether `Replay.lean` works with them."""


class ReplChecker(MessageChecker):
    backend = "repl"

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        super().__init__(toolchain.name, options)
        if options.repl is None or not options.repl.is_file():
            raise LeansieveError(f"{options.repl}: no such REPL binary")
        self._binary = options.repl.resolve()
        self._faster = speed_ups(toolchain, options.native_tactics)
        self._processes = self._faster.processes(options.memory_mb)
        self._warm = WarmProcesses(self._start, options.memory_mb)
        self._plain = PerFileChecker(options, toolchain)
        self._replayer = Replayer(toolchain, options.memory_mb)
        self._olean = Path(tempfile.mkdtemp(prefix="leansieve-"), "Attempt.olean")
        self._last: tuple[LeanProcess, int] | None = None
        """The REPL and its environment that hold the last file's constants, if `lean` did not run it."""
        self._replays = _replays.get(identity := (self._binary, toolchain.commit))
        if self._replays is None:
            self._replays = _replays[identity] = self._can_replay()

    def _can_replay(self) -> bool:
        source, limit = "theorem t : 1 + 1 = 2 := rfl", TimeLimit(IMPORT_SECONDS)
        try:
            self._run_in_repl(source, limit)
            found = self._replayed(source, limit)
        except Stopped as stopped:
            found = str(stopped)
        if not (works := isinstance(found, int) and found > 0):
            note(
                f"Warning: this REPL's constants cannot be given to the kernel again ({first_line(found)}). "
                "Only its words now show that a file turns the kernel off."
            )
        return works

    def _replayed(self, source: str, limit: TimeLimit) -> int | str:
        constants = self._olean
        if self._last:
            process, environment = self._last
            constants = process.scratch / "Attempt.pickle"
            _ask(
                process, {"pickleTo": constants.name, "env": environment}, TimeLimit(IMPORT_SECONDS)
            )
        if not constants.is_file():
            return "Lean did not write them"
        return self._replayer.replay(source, constants, limit)

    def confirmed(self, source: str, limit: TimeLimit) -> Verdict:
        if not self._replays:
            return Verdict("valid")
        found = self._replayed(source, limit)
        if isinstance(found, str):
            return Verdict("unchecked", f"the kernel refuses its constants: {found}")
        return Verdict("valid", checks=("kernel",))

    def _start(self, imports: str) -> LeanProcess:
        library = self._faster.library
        return with_library(
            library if library and can_preload(library) else None, partial(self._open, imports)
        )

    def _open(self, imports: str, library: Path | None) -> LeanProcess:
        # The REPL has no flag to load a library, but its interpreter finds a preloaded one.
        preloaded = f"{self._faster.variables.get('LD_PRELOAD', '')} {library}".strip()
        process = self._processes.start(
            [self._binary], variables={"LD_PRELOAD": preloaded} if library else {}
        )
        # The REPL may swallow a failed import, and then knows not even `True`.
        request = {"cmd": f"{imports}\nexample : True := trivial"}
        for message in repl_messages(_ask(process, request, TimeLimit(IMPORT_SECONDS))):
            if message.severity == "error":
                process.close()
                raise Stopped("environment", f"`{imports}` failed: {message.text}")
        return process

    def run(self, source: str, limit: TimeLimit) -> Sequence[Message]:
        """Plain `lean` takes a file that may run code, and one near a limit: the REPL spends other
        heartbeats than it does."""
        if not (words_of_own_code(source) or _MAY_EVALUATE.search(source)):
            try:
                messages = self._run_in_repl(source, limit)
            except Stopped as stopped:
                is_runaway = stopped.verdict.outcome in ("timeout", "memory")
                if is_runaway and (error := self._error_before_runaway(source, limit)):
                    return [error]
                raise
            interpreted = limit.spent * (_NATIVE_SPEED_UP if self._faster.library else 1)
            met_limit = any(is_about_limit(message.text) for message in messages)
            if not met_limit and is_far_from_limit(source, interpreted):
                return messages
            limit.restart()
        self._last = None
        self._olean.unlink(missing_ok=True)
        return self._plain.run(source, limit, self._olean)

    def _error_before_runaway(self, source: str, limit: TimeLimit) -> Message | None:
        """Lean goes on after an error, and may then never end. So ever longer openings are tried."""
        proof = Proof.of(source)
        if not (proof and proof.steps) or limit.seconds < _PROBING_SECONDS:
            return None
        again = TimeLimit(_PROBING_SECONDS, abandoned=limit.abandoned)
        starts = [
            step.start for step in proof.steps if step.block_start == proof.steps[0].block_start
        ]
        counts = {0, len(starts) - 1, *(2**n for n in range(len(starts).bit_length() - 1))}
        with suppress(Stopped):
            for cut in (starts[count] for count in sorted(counts)):
                for message in self._run_in_repl(f"{source[:cut]}all_goals sorry\n", again):
                    place = line_start(source, message.line) + (message.column or 0)
                    # What Lean says at the theorem's name, or at its `by`, may be due to the cut.
                    is_sure = place < proof.theorem.start or any(
                        words[0].start <= place < min(cut, words[-1].end)
                        for words in filter(None, (proof.theorem.signature, proof.words))
                    )
                    if message.severity == "error":
                        return message if is_sure and not is_about_limit(message.text) else None
        return None

    def _run_in_repl(self, source: str, limit: TimeLimit) -> Sequence[Message]:
        process = self._warm.for_file(source)
        for example in first_uses(source, process):
            _ask(process, {"cmd": example, "env": 0}, TimeLimit(IMPORT_SECONDS))
        end = imports_end(source)
        # A fresh REPL numbers its environments from 0.
        reply = _ask(process, {"cmd": blank(source[:end]) + source[end:], "env": 0}, limit)
        self._last = process, reply.get("env", 0)
        return repl_messages(reply)

    def close(self) -> None:
        self._processes.close()
        self._plain.close()
        self._replayer.close()
        shutil.rmtree(self._olean.parent, ignore_errors=True)


def _ask(process: LeanProcess, request: dict[str, Any], limit: TimeLimit) -> dict[str, Any]:
    received = bytearray()

    def ends_reply(line: bytes) -> bool:
        received.extend(line)
        is_blank = bool(line) and not line.strip()
        return (is_blank and bool(received.strip())) or len(received) > _MAX_REPLY_BYTES

    process.send(json.dumps(request, ensure_ascii=False) + "\n\n")
    if process.read_until(ends_reply, limit) is None:
        raise process.timed_out(limit)
    try:
        reply: dict[str, Any] = json.loads(received)
    except ValueError:
        process.close()
        raise Stopped("crash", f"the REPL's reply is not JSON: {bytes(received[:200])!r}") from None
    return reply
