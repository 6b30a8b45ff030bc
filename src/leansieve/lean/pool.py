"""Checkers shared among threads."""

import queue
from typing import Protocol

from leansieve.lean.checkers import new_checker, prove_set_up, toolchain_for
from leansieve.lean.identity import Identity
from leansieve.lean.options import LeanOptions
from leansieve.lean.verdict import Attempt, Checker, Verdict
from leansieve.system import LeansieveError


class LeanPool(Checker, Protocol):
    """`check` may be called from `size` threads at once."""

    size: int
    identity: Identity


class LocalPool:
    def __init__(self, options: LeanOptions) -> None:
        toolchain = toolchain_for(options)
        self.size = options.worker_count()
        self._checkers = [new_checker(options, toolchain) for _ in range(self.size)]
        # Last in, first out: a light load stays on the workers that have already imported.
        self._idle: queue.LifoQueue[Checker] = queue.LifoQueue()
        for checker in self._checkers:
            self._idle.put(checker)
        try:
            self.identity = prove_set_up(self._checkers[-1], options, toolchain)
        except BaseException:
            self.close()
            raise

    def check(self, attempt: Attempt, timeout: float) -> Verdict:
        checker = self._idle.get()
        try:
            return checker.check(attempt, timeout)
        finally:
            self._idle.put(checker)

    def close(self) -> None:
        for checker in self._checkers:
            checker.close()


def open_pool(options: LeanOptions) -> LeanPool:
    if options.ray is None:
        return LocalPool(options)
    try:
        from leansieve.lean.cluster import RayPool
    except ModuleNotFoundError:
        raise LeansieveError("--ray needs Ray: install leansieve with its `ray` extra") from None
    return RayPool(options)
