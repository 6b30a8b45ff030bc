"""Checkers shared among threads, each first tried on files whose verdicts we know."""

import queue
from typing import Protocol

from leansieve.errors import LeansieveError
from leansieve.lean.options import LeanOptions
from leansieve.lean.per_file import PerFileChecker
from leansieve.lean.repl import ReplChecker
from leansieve.lean.strict import StrictChecker
from leansieve.lean.toolchain import Toolchain, find_toolchain
from leansieve.lean.verdict import Attempt, Checker, Verdict, rules_key
from leansieve.storage import digest

_KNOWN = (
    ("theorem known_good : 1 + 1 = 2 := rfl\n", "valid"),
    ("theorem known_bad : 1 + 1 = 3 := rfl\n", "error"),
)
_KNOWN_SECONDS = 120


def new_checker(options: LeanOptions, toolchain: Toolchain | None) -> Checker:
    if toolchain is None:
        from leansieve.lean.kimina import KiminaChecker

        return KiminaChecker(options)
    if options.backend == "process":
        return PerFileChecker(options, toolchain)
    if options.backend == "repl":
        return ReplChecker(options, toolchain)
    return StrictChecker(options, toolchain)


def toolchain_for(options: LeanOptions) -> Toolchain | None:
    return None if options.backend == "kimina" else find_toolchain(options.project)


def prove_set_up(checker: Checker, options: LeanOptions, toolchain: Toolchain | None) -> str:
    """Fails unless Lean works. Returns a key for all that a verdict depends on but the file."""
    for source, expected in _KNOWN:
        verdict = checker.check(Attempt(source), _KNOWN_SECONDS)
        if verdict.outcome != expected:
            raise LeansieveError(
                f"Lean is not set up right: the {options.backend} back end answers "
                f"`{verdict.outcome}` to `{source.strip()}`. {verdict.error or ''}"
            )
    return digest(
        options.backend,
        options.allow_native,
        rules_key(options.backend),
        (toolchain.commit, toolchain.library_revision()) if toolchain else options.kimina_url,
        verdict.toolchain,
    )


class LeanPool(Checker, Protocol):
    """`check` may be called from `size` threads at once."""

    size: int
    identity: str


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
