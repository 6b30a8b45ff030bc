"""Keeps a process ready for each recent set of imports, and replaces those that die or grow."""

from collections.abc import Callable

from leansieve.lean.process import LeanProcess, Stopped
from leansieve.model.lexer import code_tokens, imports_end

_KEPT = 3
_MAX_GROWTH_MB = 1024


def imports_of(source: str) -> str:
    return " ".join(token.text for token in code_tokens(source[: imports_end(source)]))


class WarmProcesses:
    def __init__(self, start: Callable[[str], LeanProcess], memory_mb: int) -> None:
        self._start, self._memory_mb = start, memory_mb
        self._ready: dict[str, tuple[LeanProcess, float]] = {}
        self._missing: dict[str, str] = {}

    def for_file(self, source: str) -> LeanProcess:
        imports = imports_of(source)
        if imports in self._missing:
            raise Stopped("environment", self._missing[imports])
        process, limit = self._ready.pop(imports, (None, 0.0))
        if process is None or not process.is_alive() or process.memory_mb() > limit:
            if process is not None:
                process.close()
            if len(self._ready) >= _KEPT:
                self._ready.pop(next(iter(self._ready)))[0].close()
            process = self._started(imports)
            # The next attempt must not be blamed for what earlier ones left behind.
            fresh = process.memory_mb()
            limit = fresh + min(_MAX_GROWTH_MB, (self._memory_mb - fresh) / 3)
        self._ready[imports] = process, limit
        return process

    def _started(self, imports: str) -> LeanProcess:
        try:
            return self._start(imports)
        except Stopped as stopped:
            if stopped.verdict.outcome == "environment":
                self._missing[imports] = str(stopped)
            raise
