"""Starts our Lean worker, and prepares once for each project what makes that quick."""

import shutil
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from leansieve.lean.install.libraries import library_revisions
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.speedups import instances, native
from leansieve.lean.speedups.preparing import speed_ups
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.worker.building import compiled_worker
from leansieve.lean.worker.known_instances import KnownInstances
from leansieve.lean.worker.requests import ask
from leansieve.lean.worker.snapshot import IMPORT_MATHLIB, Snapshot, begins_with_mathlib
from leansieve.system import cache_folder, digest, first_line, note
from leansieve.text.header import MATHLIB_HEADER, imports_end, imports_of

_USUAL_HEADERS = (IMPORT_MATHLIB, IMPORT_MATHLIB + MATHLIB_HEADER[imports_end(MATHLIB_HEADER) :])
_UNUSED_SECONDS = 86_400


def _is_unused(done: Path) -> bool:
    """Another version of leansieve may still be running on the same project."""
    return done.exists() and time.time() - done.stat().st_mtime > _UNUSED_SECONDS


class WorkerLauncher:
    def __init__(self, options: LeanOptions, toolchain: Toolchain) -> None:
        worker = compiled_worker(toolchain, options.backend)
        self._command = [worker, toolchain.lean.parent.parent]
        faster = speed_ups(toolchain, options.native_tactics)
        self._library, self._is_whole = faster.library, options.backend == "worker"
        self._toolchain = toolchain
        # A snapshot holds addresses in these programs. It notices itself when Mathlib changes.
        programs = [(file, file.stat().st_mtime_ns) for file in (worker, self._library) if file]
        version = digest(programs, instances.warm_up_examples())
        project = cache_folder() / "projects" / digest(toolchain.library_folders())[:16]
        project.mkdir(parents=True, exist_ok=True)
        self._folder = project / version[:16]
        self._processes = faster.processes(options.memory_mb, project)
        self._snapshot, self._done = Snapshot(self._folder / "snapshot"), self._folder / "done"
        start = partial(self._open_quickly, library=self._library)
        self.instances = KnownInstances(self._folder_for, start)

    def start(self, source: str) -> LeanProcess:
        """A worker that has imported what `source` imports, and that never runs a file's code."""
        return native.with_library(self._library, partial(self._start, source))

    def start_isolated(self, source: str, runs_own_code: bool) -> LeanProcess:
        """A worker for this one file, with no speed-up."""
        process = self._open(source, None, isolated=True, guarded=not runs_own_code)
        process.has_children = True
        return process

    def _folder_for(self, source: str) -> Path:
        """Holds what is known about the modules that `source` imports, until they change."""
        if self._snapshot.fits(source):
            return self._snapshot.folder
        return self._folder / digest(imports_of(source), library_revisions(self._toolchain)[0])[:16]

    def _start(self, source: str, library: Path | None) -> LeanProcess:
        if library and self._is_whole and begins_with_mathlib(source):
            with FileLock(self._folder.parent / "lock"):
                if not self._done.exists():
                    self._set_up(library)
                self._done.touch()
        return self._open_quickly(source, library)

    def _set_up(self, library: Path) -> None:
        """All that a check ever waits for. Other headers begin without speed-ups of their own."""
        note("Saving Mathlib's import, and finding the instances that most proofs need, once")
        for other in self._folder.parent.iterdir():
            if _is_unused(other / self._done.name):
                shutil.rmtree(other, ignore_errors=True)
        try:
            with closing(self._open(IMPORT_MATHLIB, library, saveAs="snapshot")) as saver:
                self._snapshot.take_from(saver)
        except Stopped as stopped:
            self._open(IMPORT_MATHLIB, library).close()  # Raises unless the saving is to blame.
            note(f"Warning: workers start more slowly, as saving failed: {first_line(stopped)}")
        for header in _USUAL_HEADERS:
            self.instances.find_for(header)
        self._folder.mkdir(exist_ok=True)

    def _open_quickly(self, source: str, library: Path | None) -> LeanProcess:
        if not (library and self._snapshot.fits(source)):
            return self._open(source, library)
        try:
            return self._open(source, library, snapshot=str(self._snapshot.folder))
        except Stopped:
            process = self._open(source, library)
            self._snapshot.discard()
            self._done.unlink(missing_ok=True)
            return process

    def _open(self, source: str, library: Path | None, **more: Any) -> LeanProcess:
        process = self._processes.start(self._command)
        process.has_children = False
        request = {"guarded": True, "library": library and str(library), **more}
        reply = ask(process, TimeLimit(IMPORT_SECONDS), op="open", text=source, **request)
        if reply["outcome"] != "valid":
            process.close()
            raise Stopped(reply["outcome"], reply["error"])
        return process

    def close(self) -> None:
        self._processes.close()
