"""Compiles our Lean worker for a toolchain, starts it and talks to it."""

import json
import os
import secrets
import shutil
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from leansieve.lean.install.libraries import library_revisions
from leansieve.lean.install.toolchain import Toolchain, run_tool
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.speedups import native
from leansieve.lean.speedups.instances import warm_up_examples
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.system import LeansieveError, beside, cache_folder, digest, note
from leansieve.system.storage import atomic_file, write_text
from leansieve.text.header import imports_of

Reply = dict[str, Any]

_SOURCES = Path(__file__).parent / "program"
_TRAP_STATUS = 86
"""A worker ends with this where it would have run a file's own code. See `Trap.lean`."""
_MAX_REPLY_BYTES = 256_000_000
_GRACE_SECONDS = 0.5


class WorkerUnavailable(LeansieveError):
    """The worker does not compile with this Lean."""


@cache
def _worker_revision() -> str:
    files = [_SOURCES / "lakefile.toml", *sorted(_SOURCES.rglob("*.lean"))]
    return digest([file.read_text(encoding="utf-8") for file in files])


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
        run_tool([toolchain.lean.with_stem("lake"), "build"], build, environment)
        (build / ".lake" / "build" / "bin" / binary.name).with_stem("worker").replace(binary)
    except LeansieveError as error:
        write_text(beside(binary, ".failed"), str(error))
    finally:
        shutil.rmtree(build, ignore_errors=True)


class WorkerLauncher:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._command = [compiled_worker(toolchain), toolchain.lean.parent.parent]
        faster = speed_ups(toolchain, options.native_tactics)
        self._toolchain, self._library = toolchain, faster.library
        self._instances = cache_folder() / "instances"
        self._instances.mkdir(exist_ok=True)
        self._processes = faster.processes(options.memory_mb, self._instances)

    def start(self, source: str) -> LeanProcess:
        """A worker that has imported what `source` imports, and that never runs a file's code."""
        return native.with_library(self._library, partial(self._open, source))

    def start_isolated(self, source: str, runs_own_code: bool) -> LeanProcess:
        """A worker for this one file, with no speed-up."""
        return self._open(source, None, isolated=True, guarded=not runs_own_code)

    def _open(
        self, source: str, library: Path | None, isolated: bool = False, guarded: bool = True
    ) -> LeanProcess:
        process = self._processes.start(self._command)
        process.has_children = isolated
        request = {"isolated": isolated, "guarded": guarded, "library": library and str(library)}
        reply = ask(process, TimeLimit(IMPORT_SECONDS), op="open", text=source, **request)
        if reply["outcome"] != "valid":
            process.close()
            raise Stopped(reply["outcome"], reply["error"])
        return process

    def prepare(self, process: LeanProcess, source: str, scopes: list[str]) -> None:
        """Gives a worker the known instances for a file's imports and open namespaces."""
        examples, (libraries, _) = warm_up_examples(), library_revisions(self._toolchain)
        key = digest(
            self._toolchain.commit,
            _worker_revision(),
            libraries,
            imports_of(source),
            scopes,
            examples,
        )
        file = self._instances / f"{key[:16]}.bin"

        def run(worker: LeanProcess, **request: Any) -> None:
            reply = ask(worker, TimeLimit(IMPORT_SECONDS), scopes=scopes, **request)
            if reply["outcome"] != "valid":
                raise LeansieveError(
                    f"{file}: {reply['error']}; delete it, or use --no-native-tactics"
                )

        with FileLock(f"{file}.lock"):
            if not file.exists():
                note("Finding the instances that most proofs need, once")
                # Every worker will load this file, so one that has read no attempt writes it.
                with closing(self.start(imports_of(source))) as finder, atomic_file(file) as draft:
                    run(finder, op="find_instances", examples=examples, file=file.name)
                    shutil.copyfile(finder.scratch / file.name, draft)
        run(process, op="load_instances", file=str(file))

    def close(self) -> None:
        self._processes.close()


def _read_reply(
    process: LeanProcess, mark: bytes, limit: TimeLimit, text: bytearray
) -> Reply | None:
    """None if the time runs out first. `text` gathers the reply, which may come in parts."""

    def ends_reply(part: bytes) -> bool:
        if text or part.startswith(mark):
            text.extend(part)
        return text.endswith(b"\n") or len(text) > _MAX_REPLY_BYTES

    try:
        if not process.read_until(ends_reply, limit):
            return None
    except Stopped:
        if process.exit_status() == _TRAP_STATUS:
            return {"outcome": "own_code", "error": "it runs code of its own"}
        raise
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(text[len(mark) :]), dict) and "outcome" in reply:
            return reply
    process.close()
    raise Stopped("crash", "the worker's reply cannot be read")


def ask(process: LeanProcess, limit: TimeLimit, **request: Any) -> Reply:
    """One request and its reply. Past the limit the worker is asked to stop, then killed."""
    mark, text = secrets.token_hex(8), bytearray()
    process.send(json.dumps(request | {"mark": mark}, ensure_ascii=False) + "\n")
    if reply := _read_reply(process, mark.encode(), limit, text):
        return reply
    # Most tactics heed a cancellation, which saves importing again.
    process.send('{"op": "cancel"}\n')
    if late := _read_reply(process, mark.encode(), TimeLimit(_GRACE_SECONDS), text):
        # A check that gathers every message may have met its first error long ago.
        if request.get("allMessages") and late["outcome"] == "error":
            return late
        return {"outcome": "timeout", "error": f"no answer within {limit.seconds:g} s"}
    raise process.timed_out(limit)
