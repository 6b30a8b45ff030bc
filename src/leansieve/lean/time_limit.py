"""A wall-clock limit that does not count the time which a busy machine or a pause took away."""

from dataclasses import dataclass
from threading import Event

_WHOLE_CORE = 0.9
_TICKS = 0.03
"""The system counts CPU time in steps of 10 ms."""
_MOST_DENIED_SECONDS = 600
_MOST_DENIED_FACTOR = 30


@dataclass
class TimeLimit:
    seconds: float
    makes_up_denied_time: bool = True
    """False where the limit is part of a budget that must be kept."""
    abandoned: Event | None = None
    """Set when nobody waits for the answer any more."""
    leeway: float = 0.0
    """How much longer a file may take alone, if a sibling's work let it keep this limit."""
    elapsed: float = 0.0
    granted: float = 0.0
    """The time in which Lean ran, or slept of its own accord."""

    def restart(self) -> None:
        self.elapsed = self.granted = 0.0

    @property
    def was_starved(self) -> bool:
        return self.granted < _WHOLE_CORE * self.elapsed - _TICKS

    @property
    def spent(self) -> float:
        """What the work would have taken on a quiet machine."""
        return self.granted if self.was_starved else self.elapsed

    @property
    def left(self) -> float:
        if self.abandoned and self.abandoned.is_set():
            return 0
        if not self.makes_up_denied_time:
            return self.seconds - self.elapsed
        longest = self.seconds * _MOST_DENIED_FACTOR + _MOST_DENIED_SECONDS
        return min(self.seconds - self.spent, longest - self.elapsed)
