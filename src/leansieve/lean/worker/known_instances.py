"""Gives workers the known instances for a file's imports and open namespaces, where that pays.

Finding them takes half a minute, and saves up to a fifth of a check's time.
"""

import json
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from filelock import FileLock

from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.speedups import instances
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.worker.requests import ask
from leansieve.system import LeansieveError, atomic_file, digest, note
from leansieve.text.header import imports_of

_SECONDS_TO_PAY = 120
"""They are sought in the background once checks have gone without them for this long."""

_seconds_without = defaultdict[Path, float](float)
_sought: set[Path] = set()


class KnownInstances:
    def __init__(
        self, folder_for: Callable[[str], Path], start: Callable[[str], LeanProcess]
    ) -> None:
        self._folder_for, self._start = folder_for, start
        self._lacking = WeakKeyDictionary[LeanProcess, dict[Path, list[str]]]()
        """The files that each worker has asked for and goes without, with their scopes."""

    def give(
        self, process: LeanProcess, source: str, scopes: list[str], may_wait: bool = False
    ) -> None:
        """Answers a worker that asks for them."""
        file = self._file(source, scopes)
        if may_wait and not file.exists():
            note("Finding the instances that most proofs need, once")
            self._find(file, source, scopes)
        if not file.exists():
            self._lacking.setdefault(process, {})[file] = scopes
            file = process.scratch / f"none-{file.name}"
            _run(process, file.name, op="find_instances", scopes=scopes, examples=[])
        _run(process, file, op="load_instances", scopes=scopes)

    def find_for(self, header: str) -> None:
        with closing(self._start(header)) as process:
            text = f"{header}\nexample : True := by trivial"
            reply = ask(
                process, TimeLimit(IMPORT_SECONDS), op="check", text=text, allowNative=False
            )
        if reply["outcome"] == "prepare":
            scopes = json.loads(reply["error"])
            self._find(self._file(header, scopes), header, scopes)

    def _file(self, source: str, scopes: list[str]) -> Path:
        return self._folder_for(source) / f"{digest(scopes)[:16]}.bin"

    def after_check(self, process: LeanProcess, source: str, seconds: float) -> None:
        lacking = self._lacking.get(process, {})
        for file, scopes in list(lacking.items()):
            _seconds_without[file] += seconds / len(lacking)
            if file.exists() and process.is_alive():
                _run(process, file, op="load_instances", scopes=lacking.pop(file))
            elif _seconds_without[file] > _SECONDS_TO_PAY and file not in _sought:
                _sought.add(file)
                threading.Thread(
                    target=self._try_to_find, args=(file, source, scopes), daemon=True
                ).start()

    def _try_to_find(self, file: Path, source: str, scopes: list[str]) -> None:
        with suppress(Stopped, LeansieveError, OSError):  # The checks go on without them.
            self._find(file, source, scopes)

    def _find(self, file: Path, source: str, scopes: list[str]) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"):
            if not file.exists():
                # Every worker will load this file, so one that has read no attempt writes it.
                with (
                    closing(self._start(imports_of(source))) as finder,
                    atomic_file(file) as draft,
                ):
                    _run(
                        finder,
                        file.name,
                        op="find_instances",
                        scopes=scopes,
                        examples=instances.warm_up_examples(),
                    )
                    shutil.copyfile(finder.scratch / file.name, draft)


def _run(worker: LeanProcess, file: str | Path, **request: Any) -> None:
    reply = ask(worker, TimeLimit(IMPORT_SECONDS), file=str(file), **request)
    if reply["outcome"] != "valid":
        raise LeansieveError(f"{file}: {reply['error']}; delete it, or use --no-native-tactics")
