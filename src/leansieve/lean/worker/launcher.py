"""Starts our Lean worker and talks to it."""

import json
import secrets
import shutil
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from leansieve.lean.install.libraries import library_revisions
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.speedups import native
from leansieve.lean.speedups.instances import warm_up_examples
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.worker.building import compiled_worker, worker_revision
from leansieve.system import LeansieveError, cache_folder, digest, note
from leansieve.system.storage import atomic_file
from leansieve.text.header import imports_of

Reply = dict[str, Any]

_TRAP_STATUS = 86
"""A worker ends with this where it would have run a file's own code. See `Trap.lean`."""
_MAX_REPLY_BYTES = 256_000_000
_GRACE_SECONDS = 0.5


class WorkerLauncher:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._command = [compiled_worker(toolchain, options.backend), toolchain.lean.parent.parent]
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
            worker_revision(),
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
