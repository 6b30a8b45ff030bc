"""The `repl` back end: the community REPL, with each set of imports loaded once."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from leansieve.lean.allocator import can_preload
from leansieve.lean.indexes import first_uses
from leansieve.lean.messages import Message, MessageChecker, repl_messages
from leansieve.lean.native import with_library
from leansieve.lean.options import LeanOptions
from leansieve.lean.process import IMPORT_SECONDS, LeanProcess, Processes, Stopped
from leansieve.lean.speed_ups import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.toolchain import Toolchain
from leansieve.lean.warm import WarmProcesses
from leansieve.syntax.header import imports_end
from leansieve.syntax.lexer import blank
from leansieve.system import LeansieveError

_MAX_REPLY_BYTES = 64_000_000


class ReplChecker(MessageChecker):
    backend = "repl"

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        super().__init__(toolchain.name, options.allow_native)
        if options.repl is None or not options.repl.is_file():
            raise LeansieveError(f"{options.repl}: no such REPL binary")
        self._binary = options.repl.resolve()
        self._faster = speed_ups(toolchain, options.native_tactics)
        self._processes = Processes(self._faster.variables, options.memory_mb)
        self._warm = WarmProcesses(self._start, options.memory_mb)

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
