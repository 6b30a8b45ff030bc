"""All that a lexicon's networks are told about a file's lines.

This module imports no torch, so that the processes which share the work start quickly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..text.header import bare_code
from .clues import Library, clues_of
from .line_features import FAMILIES, MEASURES, LineFeatures, line_features
from .simulation.findings import Notes, as_rows, open_lines
from .simulation.lemmas import Lemmas
from .simulation.runner import simulate

_SUMMARIES = 7
FEATURES = MEASURES + len(FAMILIES) * _SUMMARIES
_PRIOR_FAILURES = 0.2
_PRIOR_EXPECTED = 0.03

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class PhraseCounts:
    phrases: NDArray[np.uint32]
    """Sorted."""
    counts: Floats
    """For each: the groups in which it passed, its failures, and the failures to be expected
    from its lines' sources and from lines at large."""

    def of(self, phrases: NDArray[np.uint32]) -> Floats:
        if not len(self.phrases):
            return np.zeros((len(phrases), self.counts.shape[1]), np.float32)
        places = np.minimum(np.searchsorted(self.phrases, phrases), len(self.phrases) - 1)
        found: Floats = self.counts[places] * (self.phrases[places] == phrases)[:, None]
        return found


def features_of(described: LineFeatures, counts: Floats) -> Floats:
    """A row for each line: its measures, and each family's counts summed up."""
    passed, failed, by_source, at_large = counts.T
    excess = np.log((failed + _PRIOR_FAILURES) / (by_source + _PRIOR_FAILURES))
    risk = np.log((failed + _PRIOR_FAILURES) / (at_large + _PRIOR_FAILURES))
    company = np.log((by_source + _PRIOR_EXPECTED) / (at_large + _PRIOR_EXPECTED))
    starts = np.flatnonzero(np.diff(described.slots, prepend=-1))
    sizes = np.diff(starts, append=len(described.slots))
    summaries = np.zeros((len(described.lines) * len(FAMILIES), _SUMMARIES), np.float32)
    summaries[described.slots[starts]] = np.stack([
        np.maximum.reduceat(excess, starts),
        np.add.reduceat(excess, starts) / sizes,
        np.maximum.reduceat(risk, starts),
        np.log1p(np.minimum.reduceat(passed, starts)),
        np.log1p(np.add.reduceat(1 / (1 + passed), starts)),
        np.log1p(np.add.reduceat((passed == 0) * 1.0, starts)),
        np.add.reduceat(company, starts) / sizes,
    ], 1)  # fmt: skip
    return np.hstack([described.measures, summaries.reshape(-1, FEATURES - MEASURES)])


def beyond_counts(
    source: str, lines: NDArray[np.int32], library: Library | None, lemmas: Lemmas | None
) -> tuple[list[Floats], Notes]:
    """The networks' other inputs, and the simulation's notes."""
    parts = [] if library is None else [clues_of(source, len(lines), library)]
    notes = {} if lemmas is None else simulate(source, lemmas)
    parts += [] if lemmas is None else [as_rows(notes, lines.tolist())]
    return parts, notes


class Evidence(NamedTuple):
    lines: NDArray[np.int32]
    """Each line's number in the source."""
    features: Floats
    length: int
    """The code's characters, or with the simulation, the lines that it cannot vouch for."""


def evidence_of(
    table: PhraseCounts, library: Library | None, lemmas: Lemmas | None, source: str
) -> Evidence:
    described = line_features(source)
    counted = features_of(described, table.of(described.phrases))
    others, notes = beyond_counts(source, described.lines, library, lemmas)
    lines = open_lines(notes) if notes else len(described.lines)
    length = len(bare_code(source)) if lemmas is None else lines
    return Evidence(described.lines, np.hstack([counted, *others]), length)
