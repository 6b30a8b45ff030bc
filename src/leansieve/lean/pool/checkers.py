"""Checkers shared among threads."""

import threading
from typing import Protocol

from leansieve.lean.backends.choosing import (
    new_checker,
    prove_set_up,
    toolchain_for,
)
from leansieve.lean.backends.identity import Identity
from leansieve.lean.backends.tiers import with_working_backend
from leansieve.lean.options import LeanOptions
from leansieve.lean.verdict import Attempt, Backend, Verdict, family_of
from leansieve.system import LeansieveError


class LeanPool(Backend, Protocol):
    """`check` may be called from `size` threads at once."""

    size: int
    identity: Identity


class LocalPool:
    def __init__(self, options: LeanOptions) -> None:
        toolchain = toolchain_for(options)
        options = with_working_backend(options, toolchain)
        self.size = options.worker_count()
        self._checkers = [new_checker(options, toolchain) for _ in range(self.size)]
        self._idle: dict[Backend, int] = dict.fromkeys(self._checkers, 0)
        """Each with the family that it checked last; the latest last."""
        self._has_idle = threading.Condition()
        try:
            self.identity = prove_set_up(self._checkers[-1], options, toolchain)
        except BaseException:
            self.close()
            raise

    def check(
        self, attempt: Attempt, timeout: float, abandoned: threading.Event | None = None
    ) -> Verdict:
        family = family_of(attempt.lean)
        with self._has_idle:
            self._has_idle.wait_for(lambda: self._idle)
            # Else the latest, so that a light load stays on the workers that have already imported.
            checker = max(reversed(self._idle), key=lambda idle: self._idle[idle] == family)
            del self._idle[checker]
        try:
            verdict = checker.check(attempt, timeout, abandoned)
            # Lean may have been killed from outside. A file that crashes it does so again.
            # The kimina back end has already tried twice.
            if verdict.outcome == "crash" and verdict.backend != "kimina":
                return checker.check(attempt, timeout, abandoned)
            return verdict
        finally:
            with self._has_idle:
                self._idle[checker] = family
                self._has_idle.notify()

    def close(self) -> None:
        for checker in self._checkers:
            checker.close()


def open_pool(options: LeanOptions) -> LeanPool:
    if options.ray is None:
        return LocalPool(options)
    try:
        from leansieve.lean.pool.cluster import RayPool
    except ModuleNotFoundError:
        raise LeansieveError("--ray needs Ray: install leansieve with its `ray` extra") from None
    return RayPool(options)
