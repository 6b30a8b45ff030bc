"""Starts our Lean worker."""

from functools import partial
from pathlib import Path

from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.speedups import native
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.worker.building import compiled_worker
from leansieve.lean.worker.known_instances import KnownInstances
from leansieve.lean.worker.requests import ask
from leansieve.system import cache_folder


class WorkerLauncher:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        self._command = [compiled_worker(toolchain, options.backend), toolchain.lean.parent.parent]
        faster = speed_ups(toolchain, options.native_tactics)
        self._library, folder = faster.library, cache_folder() / "instances"
        folder.mkdir(exist_ok=True)
        self._processes = faster.processes(options.memory_mb, folder)
        self.instances = KnownInstances(toolchain, folder, self.start)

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

    def close(self) -> None:
        self._processes.close()
