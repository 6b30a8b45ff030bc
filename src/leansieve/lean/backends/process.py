"""The `process` back end: one plain `lean` for each file, with no speed-up."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from leansieve.lean.backends.messages import Message, MessageChecker, messages_of
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import Stopped
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit

_MAX_MESSAGES = 10_000


class PerFileChecker(MessageChecker):
    backend = "process"

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        super().__init__(toolchain.name, options)
        self._lean = toolchain.lean
        self._processes = speed_ups(toolchain, wanted=False).processes(options.memory_mb)

    def run(self, source: str, limit: TimeLimit, olean: Path | None = None) -> Sequence[Message]:
        """If Lean accepts the file, `olean` gets its constants."""
        messages: list[Message] = []

        def collect(line: bytes) -> bool:
            with suppress(ValueError, KeyError, TypeError):
                messages.extend(messages_of([json.loads(line)]))
            return not line or len(messages) > _MAX_MESSAGES

        output = ["-o", "Attempt.olean"] if olean else []
        command = [str(self._lean), "--json", *output, "Attempt.lean"]
        with closing(self._processes.start(command, {"Attempt.lean": source})) as process:
            if process.read_until(collect, limit) is None:
                raise process.timed_out(limit)
            status = process.exit_status()
            if olean and (process.scratch / "Attempt.olean").is_file():
                (process.scratch / "Attempt.olean").replace(olean)
        if status != 0 and not any(message.severity == "error" for message in messages):
            raise Stopped("crash", f"Lean ended with status {status}")
        return messages

    def close(self) -> None:
        self._processes.close()
