"""Keeps a process ready for each recent set of imports, and replaces those that die or grow."""

from collections.abc import Callable
from dataclasses import dataclass

from leansieve.lean.processes.child import LeanProcess, Stopped
from leansieve.text.header import imports_of

_ALWAYS_KEPT = 3
_MOST_KEPT = 12
_MAX_GROWTH_MB = 1024
_HARMLESS_LEAK_MB = 64


@dataclass
class _Warm:
    process: LeanProcess
    fresh_mb: float
    last_mb: float
    leaked_mb: float = 0.0


class WarmProcesses:
    def __init__(self, start: Callable[[str], LeanProcess], memory_mb: int) -> None:
        self._start, self._memory_mb = start, memory_mb
        self._ready: dict[str, _Warm] = {}
        self._missing: dict[str, str] = {}

    def for_file(self, source: str) -> LeanProcess:
        imports = imports_of(source)
        if imports in self._missing:
            raise Stopped("environment", self._missing[imports])
        warm = self._ready.pop(imports, None)
        if warm is None or not self._is_fit(warm):
            if warm is not None:
                warm.process.close()
            while self._is_crowded():
                self._ready.pop(next(iter(self._ready))).process.close()
            process = self._started(imports)
            fresh = process.memory_mb()
            warm = _Warm(process, fresh, fresh)
        self._ready[imports] = warm
        return warm.process

    def _is_crowded(self) -> bool:
        """A worker is counted at half of the memory cap, and the next process must fit in that too."""
        sizes = [warm.last_mb for warm in self._ready.values()]
        is_large = sum(sizes) + max(sizes, default=0) > self._memory_mb / 2
        return len(sizes) >= (_ALWAYS_KEPT if is_large else _MOST_KEPT)

    def count_as_fresh(self, source: str) -> None:
        """For a process that imports on its first request, which is no growth."""
        warm = self._ready[imports_of(source)]
        warm.fresh_mb = warm.last_mb = warm.process.memory_mb()

    def count_leak(self, source: str) -> None:
        """Lean never frees what a cancelled tactic held. Other growth is caches, worth keeping."""
        warm = self._ready[imports_of(source)]
        warm.leaked_mb += max(0, warm.process.memory_mb() - warm.last_mb)

    def _is_fit(self, warm: _Warm) -> bool:
        # The next attempt must not be blamed for what earlier ones left behind.
        room = min(_MAX_GROWTH_MB, (self._memory_mb - warm.fresh_mb) / 3)
        warm.last_mb = warm.process.memory_mb()
        # A process that starts larger takes longer to replace, and may leak more first.
        leaks = warm.leaked_mb > max(warm.fresh_mb / 2, _HARMLESS_LEAK_MB)
        return warm.process.is_alive() and not leaks and warm.last_mb <= warm.fresh_mb + room

    def _started(self, imports: str) -> LeanProcess:
        try:
            return self._start(imports)
        except Stopped as stopped:
            if stopped.verdict.outcome == "environment":
                self._missing[imports] = str(stopped)
            raise
