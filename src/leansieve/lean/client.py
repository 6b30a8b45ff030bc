"""Compiles our Lean worker for a toolchain, starts it and talks to it."""

import json
import os
import secrets
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from leansieve.lean import native
from leansieve.lean.options import LeanOptions
from leansieve.lean.process import IMPORT_SECONDS, LeanProcess, Processes, Stopped
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.toolchain import Toolchain, run_tool
from leansieve.system import LeansieveError, beside, cache_folder, digest, first_line, note

Reply = dict[str, Any]

_SOURCES = Path(__file__).parent / "worker"
_GRACE_SECONDS = 0.5


@cache
def _worker_revision() -> str:
    return digest([file.read_text(encoding="utf-8") for file in sorted(_SOURCES.rglob("*.lean"))])


def compiled_worker(toolchain: Toolchain) -> Path:
    """Native, because under `lean --run` each worker would hold its own copy of `import Lean`."""
    name = f"worker-{digest(toolchain.lean, toolchain.commit, _worker_revision())[:16]}"
    binary = cache_folder() / (f"{name}.exe" if os.name == "nt" else name)
    with FileLock(f"{binary}.lock"):
        if not binary.exists():
            note(f"Compiling the worker for Lean {toolchain.version}, once")
            _compile(toolchain, binary)
    return binary


def _compile(toolchain: Toolchain, binary: Path) -> None:
    build = beside(binary, ".build")
    shutil.rmtree(build, ignore_errors=True)
    shutil.copytree(_SOURCES, build, ignore=shutil.ignore_patterns(".lake"))
    environment = os.environ | {"PATH": toolchain.search_path(), "LEAN_PATH": ""}
    try:
        run_tool([toolchain.lean.with_stem("lake"), "build"], build, environment)
        (build / ".lake" / "build" / "bin" / binary.name).with_stem("worker").replace(binary)
    except LeansieveError as error:
        raise LeansieveError(
            f"the worker does not compile with Lean {toolchain.version}; use the repl, kimina "
            f"or process back end. {error}"
        ) from None
    finally:
        shutil.rmtree(build, ignore_errors=True)


class WorkerLauncher:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._processes = Processes(toolchain.environment(), options.memory_mb)
        self._command = [compiled_worker(toolchain), toolchain.lean.parent.parent]
        self._library = native.native_tactics(toolchain) if options.native_tactics else None

    def start(self, source: str, isolated: bool = False) -> LeanProcess:
        """A worker that has imported what `source` imports."""
        if self._library is None or not native.is_usable(self._library):
            return self._open(source, isolated, None)
        try:
            return self._open(source, isolated, str(self._library))
        except Stopped as stopped:
            if stopped.verdict.outcome not in ("crash", "environment"):
                raise
            # The library is to blame only if the same imports work without it.
            process = self._open(source, isolated, None)
            native.give_up(self._library, f"loaded from {self._library} ({first_line(stopped)})")
            return process

    def _open(self, source: str, isolated: bool, library: str | None) -> LeanProcess:
        process = self._processes.start(self._command)
        process.has_children = isolated
        request = {"op": "open", "text": source, "isolated": isolated, "library": library}
        reply = ask(process, TimeLimit(IMPORT_SECONDS), **request)
        if reply["outcome"] != "valid":
            process.close()
            raise Stopped(reply["outcome"], reply["error"])
        return process

    def close(self) -> None:
        self._processes.close()


def ask(process: LeanProcess, limit: TimeLimit, **request: Any) -> Reply:
    """One request and its reply. Past the limit the worker is asked to stop, then killed."""
    mark = secrets.token_hex(8)
    prefix = mark.encode()
    process.send(json.dumps(request | {"mark": mark}, ensure_ascii=False) + "\n")
    if line := process.read_until(lambda line: line.startswith(prefix), limit):
        try:
            reply: Reply = json.loads(line[len(prefix) :])
        except ValueError:
            process.close()
            raise Stopped("crash", "the worker's reply was cut off") from None
        return reply
    # Most tactics heed a cancellation, which saves importing again.
    process.send('{"op": "cancel"}\n')
    if process.read_until(lambda line: line.startswith(prefix), TimeLimit(_GRACE_SECONDS)):
        return {"outcome": "timeout", "error": f"no answer within {limit.seconds:g} s"}
    raise process.timed_out(limit)
