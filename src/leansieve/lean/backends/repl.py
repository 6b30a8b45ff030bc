"""The `repl` back end: the community REPL, with each set of imports loaded once."""

import json
import re
from collections.abc import Sequence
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
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.processes.warm import WarmProcesses
from leansieve.lean.speedups.allocator import can_preload
from leansieve.lean.speedups.indexes import first_uses
from leansieve.lean.speedups.native import with_library
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.system import LeansieveError
from leansieve.text.header import imports_end
from leansieve.text.lexer import blank

_MAX_REPLY_BYTES = 64_000_000
_MAY_EVALUATE = re.compile(r"IO\b|native|bv_")
_NATIVE_SPEED_UP = 6
"""Compiled tactics do this many seconds of the interpreter's work in one."""


class ReplChecker(MessageChecker):
    backend = "repl"

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        super().__init__(toolchain.name, options.allow_native)
        if options.repl is None or not options.repl.is_file():
            raise LeansieveError(f"{options.repl}: no such REPL binary")
        self._binary = options.repl.resolve()
        self._faster = speed_ups(toolchain, options.native_tactics)
        self._processes = self._faster.processes(options.memory_mb)
        self._warm = WarmProcesses(self._start, options.memory_mb)
        self._plain = PerFileChecker(options, toolchain)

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
            messages = self._run_in_repl(source, limit)
            interpreted = limit.spent * (_NATIVE_SPEED_UP if self._faster.library else 1)
            met_limit = any(is_about_limit(message.text) for message in messages)
            if not met_limit and is_far_from_limit(source, interpreted):
                return messages
            limit.restart()
        return self._plain.run(source, limit)

    def _run_in_repl(self, source: str, limit: TimeLimit) -> Sequence[Message]:
        process = self._warm.for_file(source)
        for example in first_uses(source, process):
            _ask(process, {"cmd": example, "env": 0}, TimeLimit(IMPORT_SECONDS))
        end = imports_end(source)
        # A fresh REPL numbers its environments from 0.
        return repl_messages(
            _ask(process, {"cmd": blank(source[:end]) + source[end:], "env": 0}, limit)
        )

    def close(self) -> None:
        self._processes.close()
        self._plain.close()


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
