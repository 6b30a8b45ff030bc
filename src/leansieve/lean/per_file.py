"""The `process` back end: one plain `lean` for each file."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress

from leansieve.lean.messages import Message, MessageChecker, messages_of
from leansieve.lean.options import LeanOptions
from leansieve.lean.process import Processes, Stopped
from leansieve.lean.toolchain import Toolchain

_MAX_MESSAGES = 10_000


class PerFileChecker(MessageChecker):
    backend = "process"

    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        super().__init__(toolchain.name, options.allow_native)
        self._lean = toolchain.lean
        self._processes = Processes(toolchain.environment(), options.memory_mb)

    def run(self, source: str, timeout: float) -> Sequence[Message]:
        messages: list[Message] = []

        def collect(line: bytes) -> bool:
            with suppress(ValueError, KeyError, TypeError):
                messages.extend(messages_of([json.loads(line)]))
            # Lean carries on after an error, and what it makes of a broken proof can run away.
            has_failed = bool(messages) and _is_the_files_error(messages[-1], source)
            return not line or has_failed or len(messages) > _MAX_MESSAGES

        command = [str(self._lean), "--json", "Attempt.lean"]
        with closing(self._processes.start(command, {"Attempt.lean": source})) as process:
            if process.read_until(collect, timeout) is None:
                raise process.timed_out(timeout)
            has_error = any(message.severity == "error" for message in messages)
            if not has_error and (status := process.exit_status()) != 0:
                raise Stopped("crash", f"Lean ended with status {status}")
        return messages

    def close(self) -> None:
        self._processes.close()


def _is_the_files_error(message: Message, source: str) -> bool:
    """And not one in the `#print axioms` commands that were appended."""
    line = source.split("\n")[message.line - 1 : message.line]
    return message.severity == "error" and not "".join(line).startswith("#print axioms")
