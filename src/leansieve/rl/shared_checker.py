"""The checker behind a process's rewards. Trainers start many such processes, which share the cores."""

import os
import socket
import threading
from contextlib import suppress

import psutil

from leansieve.lean.checker import Checker
from leansieve.lean.options import LeanOptions
from leansieve.system import cache_folder

_checkers: dict[LeanOptions, tuple[int | None, Checker]] = {}
_locks: dict[int, threading.Lock] = {}
"""One for each process, since a fork may copy a lock that is held."""


def checker_for(options: LeanOptions) -> Checker:
    """Started on first use, so that a reward can be pickled or forked."""
    with _locks.setdefault(os.getpid(), threading.Lock()):
        is_local = not (options.kimina_url or options.ray)
        workers = options.workers
        if is_local and not workers:
            workers = max(1, options.worker_count() // _rewarding_processes())
        if options not in _checkers or _checkers[options][0] != workers:
            # One that is replaced closes by itself, once its last call has returned.
            _checkers[options] = workers, Checker(options.model_copy(update={"workers": workers}))
        return _checkers[options][1]


def _rewarding_processes() -> int:
    """Counts the living processes of this machine that have asked, this one included."""
    folder = cache_folder() / "rewards" / socket.gethostname()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _name_of(os.getpid())).touch()
    living = 0
    for file in folder.iterdir():
        with suppress(psutil.Error, ValueError):
            if file.name == _name_of(int(file.name.partition("-")[0])):
                living += 1
                continue
        file.unlink(missing_ok=True)
    return max(1, living)


def _name_of(pid: int) -> str:
    """With its start, since the system uses a number again."""
    return f"{pid}-{psutil.Process(pid).create_time() - psutil.boot_time():.0f}"
