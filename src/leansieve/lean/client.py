"""Compiles our Lean worker for a toolchain, starts it and talks to it."""

import json
import os
import secrets
import shutil
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from leansieve.lean import native
from leansieve.lean.identity import library_revisions
from leansieve.lean.instances import warm_up_examples
from leansieve.lean.options import LeanOptions
from leansieve.lean.process import IMPORT_SECONDS, LeanProcess, Processes, Stopped
from leansieve.lean.speed_ups import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.toolchain import Toolchain, run_tool
from leansieve.syntax.header import imports_of
from leansieve.system import LeansieveError, beside, cache_folder, digest, note
from leansieve.system.storage import write_text

Reply = dict[str, Any]

_SOURCES = Path(__file__).parent / "worker"
_FINDERS = ("Instances.lean", "Equations.lean", "Products.lean")
"""The known instances depend on these."""
_GRACE_SECONDS = 0.5


class WorkerUnavailable(LeansieveError):
    """The worker does not compile with this Lean."""


@cache
def _worker_revision() -> str:
    return digest([file.read_text(encoding="utf-8") for file in sorted(_SOURCES.rglob("*.lean"))])


def compiled_worker(toolchain: Toolchain) -> Path:
    """Native, because under `lean --run` each worker would hold its own copy of `import Lean`."""
    name = f"worker-{digest(toolchain.lean, toolchain.commit, _worker_revision())[:16]}"
    binary = cache_folder() / (f"{name}.exe" if os.name == "nt" else name)
    failed = beside(binary, ".failed")
    with FileLock(f"{binary}.lock"):
        # Lean would refuse the source again, but a missing C compiler may have been installed.
        if not binary.exists() and not (
            failed.exists() and "error: LeanSieve" in failed.read_text("utf-8")
        ):
            note(f"Compiling the worker for Lean {toolchain.version}, once")
            _compile(toolchain, binary)
    if not binary.exists():
        raise WorkerUnavailable(
            f"the worker does not compile with Lean {toolchain.version}; {failed} says why."
        )
    return binary


def _compile(toolchain: Toolchain, binary: Path) -> None:
    build = beside(binary, ".build")
    shutil.rmtree(build, ignore_errors=True)
    shutil.copytree(_SOURCES, build, ignore=shutil.ignore_patterns(".lake"))
    environment = os.environ | {"PATH": toolchain.search_path(), "LEAN_PATH": ""}
    try:
        # The first needs more of the linker and of Lean's version. It only adds known equations.
        for target in ["linux"] * (sys.platform == "linux") + ["worker"]:
            try:
                run_tool([toolchain.lean.with_stem("lake"), "build", target], build, environment)
            except LeansieveError as error:
                failure = str(error)
            else:
                (build / ".lake" / "build" / "bin" / binary.name).with_stem(target).replace(binary)
                return
        write_text(beside(binary, ".failed"), failure)
    finally:
        shutil.rmtree(build, ignore_errors=True)


class WorkerLauncher:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._command = [compiled_worker(toolchain), toolchain.lean.parent.parent]
        faster = speed_ups(toolchain, options.native_tactics)
        self._toolchain, self._library = toolchain, faster.library
        self._processes = Processes(faster.variables, options.memory_mb)

    def start(self, source: str, isolated: bool = False) -> LeanProcess:
        """A worker that has imported what `source` imports."""
        return native.with_library(self._library, partial(self._open, source, isolated))

    def _open(self, source: str, isolated: bool, library: Path | None) -> LeanProcess:
        process = self._processes.start(self._command)
        process.has_children = isolated
        request = {
            "op": "open",
            "text": source,
            "isolated": isolated,
            "library": library and str(library),
        }
        reply = ask(process, TimeLimit(IMPORT_SECONDS), **request)
        if reply["outcome"] != "valid":
            process.close()
            raise Stopped(reply["outcome"], reply["error"])
        return process

    def prepare(self, process: LeanProcess, source: str, scopes: list[str]) -> None:
        """Gives a worker the known instances for a file's imports and open namespaces."""
        examples, (libraries, _) = warm_up_examples(), library_revisions(self._toolchain)
        finder = [(_SOURCES / "LeanSieve" / name).read_text(encoding="utf-8") for name in _FINDERS]
        key = digest(
            self._toolchain.commit, finder, libraries, imports_of(source), scopes, examples
        )
        file = cache_folder() / f"instances-{key[:16]}.bin"
        with FileLock(f"{file}.lock"):
            if not file.exists():
                note("Finding the instances that most proofs need, once")
            request = {"op": "prepare", "scopes": scopes, "examples": examples, "file": str(file)}
            reply = ask(process, TimeLimit(IMPORT_SECONDS), **request)
        if reply["outcome"] != "valid":
            raise LeansieveError(f"{file}: {reply['error']}; delete it, or use --no-native-tactics")

    def close(self) -> None:
        self._processes.close()


def _parsed(process: LeanProcess, line: bytes) -> Reply:
    try:
        reply: Reply = json.loads(line)
    except ValueError:
        process.close()
        raise Stopped("crash", "the worker's reply was cut off") from None
    return reply


def ask(process: LeanProcess, limit: TimeLimit, **request: Any) -> Reply:
    """One request and its reply. Past the limit the worker is asked to stop, then killed."""
    mark = secrets.token_hex(8)
    prefix = mark.encode()
    process.send(json.dumps(request | {"mark": mark}, ensure_ascii=False) + "\n")
    if line := process.read_until(lambda line: line.startswith(prefix), limit):
        return _parsed(process, line[len(prefix) :])
    # Most tactics heed a cancellation, which saves importing again.
    process.send('{"op": "cancel"}\n')
    if line := process.read_until(lambda line: line.startswith(prefix), TimeLimit(_GRACE_SECONDS)):
        # A check that gathers every message may have met its first error long ago.
        if (
            request.get("allMessages")
            and (late := _parsed(process, line[len(prefix) :]))["outcome"] == "error"
        ):
            return late
        return {"outcome": "timeout", "error": f"no answer within {limit.seconds:g} s"}
    raise process.timed_out(limit)
