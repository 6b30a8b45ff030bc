"""The kernel's second pass for the `repl` back end, in a process that has run no file's code."""

import json
import secrets
from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess
from leansieve.lean.processes.warm import WarmProcesses
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit

_PROGRAM = Path(__file__).with_name("Replay.lean")
_MARK = b"replayed "


class Replayer:
    def __init__(self, toolchain: Toolchain, memory_mb: int) -> None:
        self._command = [str(toolchain.lean), "--run", _PROGRAM.name]
        self._processes = speed_ups(toolchain, wanted=False).processes(memory_mb)
        self._warm = WarmProcesses(self._start, memory_mb)
        self._imported = WeakSet[LeanProcess]()

    def _start(self, _imports: str) -> LeanProcess:
        program = {_PROGRAM.name: _PROGRAM.read_text(encoding="utf-8")}
        return self._processes.start(self._command, program)

    def replay(self, source: str, constants: Path, limit: TimeLimit) -> int | str:
        """How many constants the kernel accepted, or why it refused one. Raises `Stopped`.

        `constants` is the `.olean` or the pickle that Lean made of `source`, and is used up.
        """
        process = self._warm.for_file(source)
        # Lean keeps each file mapped, so no name may be used twice.
        file = constants.replace(process.scratch / f"{secrets.token_hex(8)}{constants.suffix}")
        process.send(json.dumps(file.name) + "\n")
        again = TimeLimit(limit.seconds + IMPORT_SECONDS, abandoned=limit.abandoned)
        if not (line := process.read_until(lambda line: line.startswith(_MARK), again)):
            raise process.timed_out(again)
        if process not in self._imported:
            self._imported.add(process)
            self._warm.count_as_fresh(source)
        with suppress(OSError):  # Windows keeps a mapped file.
            file.unlink()
        reply: int | str = json.loads(line.removeprefix(_MARK))
        return reply

    def close(self) -> None:
        self._processes.close()
