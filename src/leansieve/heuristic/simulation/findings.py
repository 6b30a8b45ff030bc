"""What the simulation notes about a line. Each finding is a column of the lexicon's input."""

from collections.abc import Sequence
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray


class Finding(IntEnum):
    # One for each `Blur`, in its order.
    PASSES = 0
    PASSES_REARRANGED = auto()
    PASSES_REWRITTEN = auto()
    FAILS = auto()
    FAILS_REARRANGED = auto()
    FAILS_REWRITTEN = auto()

    UNFOLLOWED = auto()
    """A tactic ran, and we cannot tell what came of it."""
    LOST = auto()
    """We do not know the goal that it ran on."""
    PERHAPS_IDLE = auto()
    """Its goals may have been closed already, which is no error after `<;>`."""
    IDLE = auto()
    NO_GOALS = auto()
    PERHAPS_NO_GOALS = auto()
    GOALS_LEFT = auto()
    PERHAPS_GOALS_LEFT = auto()
    REFUTED = auto()
    """Its goal is false for some numbers."""
    DOUBTED = auto()
    LINEAR = auto()
    """`linarith` would prove its goal."""
    SIZE = auto()


Notes = dict[int, dict[Finding, float]]
"""By the number of the line."""

_FAILURES = (
    *(Finding.FAILS, Finding.FAILS_REARRANGED, Finding.FAILS_REWRITTEN),
    *(Finding.NO_GOALS, Finding.GOALS_LEFT),
)
_HARMLESS = (Finding.PASSES, Finding.PASSES_REARRANGED, Finding.IDLE, Finding.LINEAR, Finding.SIZE)


def as_rows(notes: Notes, lines: Sequence[int]) -> NDArray[np.float32]:
    rows = np.zeros((len(lines), len(Finding)), np.float32)
    for row, line in zip(rows, lines, strict=True):
        for finding, value in notes.get(line, {}).items():
            row[finding] = value
    return rows


def first_failure(notes: Notes) -> int | None:
    """The first line that is expected to fail."""
    return min((line for line in notes if notes[line].keys() & _FAILURES), default=None)


def open_lines(notes: Notes) -> int:
    """On how many lines the simulation cannot vouch for every step."""
    return sum(bool(findings.keys() - _HARMLESS) for findings in notes.values())
