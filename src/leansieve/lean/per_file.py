"""The `process` back end: one plain `lean` for each file."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from leansieve.lean.messages import Message, MessageChecker, messages_of
from leansieve.lean.native import with_library
from leansieve.lean.options import LeanOptions
from leansieve.lean.process import Processes, Stopped
from leansieve.lean.speed_ups import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.toolchain import Toolchain

_MAX_MESSAGES = 10_000


class PerFileChecker(MessageChecker):
    backend = "process"

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        super().__init__(toolchain.name, options.allow_native)
        self._lean = toolchain.lean
        faster = speed_ups(toolchain, options.native_tactics)
        self._library, self._processes = (
            faster.library,
            Processes(faster.variables, options.memory_mb),
        )

    def run(self, source: str, limit: TimeLimit) -> Sequence[Message]:
        return with_library(self._library, partial(self._run, source, limit))

    def _run(self, source: str, limit: TimeLimit, library: Path | None) -> Sequence[Message]:
        messages: list[Message] = []

        def collect(line: bytes) -> bool:
            with suppress(ValueError, KeyError, TypeError):
                messages.extend(messages_of([json.loads(line)]))
            return not line or len(messages) > _MAX_MESSAGES

        command = [
            str(self._lean),
            "--json",
            *([f"--load-dynlib={library}"] if library else []),
            "Attempt.lean",
        ]
        with closing(self._processes.start(command, {"Attempt.lean": source})) as process:
            if process.read_until(collect, limit) is None:
                raise process.timed_out(limit)
            status = process.exit_status()
        if status != 0 and not any(message.severity == "error" for message in messages):
            raise Stopped("crash", f"Lean ended with status {status}")
        return messages

    def close(self) -> None:
        self._processes.close()
