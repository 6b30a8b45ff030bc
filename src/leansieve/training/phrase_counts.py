"""Counts how phrases fared, and describes each training row by the counts of the other groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leansieve.dataset.labels import failing_line, label_of
from leansieve.model.lexicon import Floats, Tally, features_of
from leansieve.model.line_features import FAMILIES, Traits, traits_of
from leansieve.records import Row, group_of, problem_of


@dataclass(frozen=True)
class Lesson:
    id: str
    problem: str
    group: str
    source: str
    valid: bool
    traits: Traits
    reached: NDArray[np.bool_]
    """The lines whose fate is known."""
    failed: NDArray[np.bool_]


def lessons_of(rows: Iterable[Row]) -> list[Lesson]:
    lessons = []
    for row in rows:
        traits, valid = traits_of(row["lean"]), bool(label_of(row))
        places = np.arange(len(traits.lines))
        line = failing_line(row) or 0
        last = len(places) if valid else int(np.searchsorted(traits.lines, line, "right")) - 1
        last += bool(line and traits.cut and line > traits.lines[-1])
        if len(places):
            names = str(row["id"]), problem_of(row), group_of(row), str(row.get("source", ""))
            lessons.append(Lesson(*names, valid, traits, places <= last, places == last))
    return lessons


def tallied(lessons: Sequence[Lesson]) -> tuple[Tally, list[Floats]]:
    """The whole tally, and each lesson's features. Those leave its own group out, or every
    phrase of a valid row would look well tried, as it will not on a new problem."""
    reached, failed = Counter[str](), Counter[str]()
    groups: dict[str, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        reached[lesson.source] += int(lesson.reached.sum())
        failed[lesson.source] += int(lesson.failed.sum())
        groups[lesson.group].append(lesson)
    rates = {source: failed[source] / max(count, 1) for source, count in reached.items()}
    overall = failed.total() / max(reached.total(), 1)
    parts = {name: _group_tally(own, rates, overall) for name, own in groups.items()}
    whole = _summed([(own.phrases, own.counts) for own in parts.values()])
    features = []
    for lesson in lessons:
        phrases = lesson.traits.phrases
        others = np.maximum(whole.of(phrases) - parts[lesson.group].of(phrases), 0)
        features.append(features_of(lesson.traits, others))
    return whole, features


def _group_tally(lessons: Sequence[Lesson], rates: dict[str, float], overall: float) -> Tally:
    entries = []
    for lesson in lessons:
        reached, failed = lesson.reached, lesson.failed
        by_line = np.stack([reached & ~failed, failed, reached * rates[lesson.source]], 1)
        entries.append((lesson.traits.phrases, by_line[lesson.traits.slots // len(FAMILIES)]))
    tally = _summed(entries)
    passed, failures, expected = tally.counts.T
    # Attempts on one problem repeat each other, so n sightings count as √n.
    seen = passed + failures
    weight = np.maximum(seen, 1) ** -0.5
    counts = [passed > 0, failures * weight, expected * weight, seen * overall * weight]
    return Tally(tally.phrases, np.stack(counts, 1).astype(np.float32))


def _summed(entries: Sequence[tuple[NDArray[np.uint32], Floats]]) -> Tally:
    phrases, places = np.unique(np.concatenate([own for own, _ in entries]), return_inverse=True)
    columns = np.concatenate([counts for _, counts in entries]).T
    sums = [np.bincount(places, column, len(phrases)) for column in columns]
    return Tally(phrases, np.stack(sums, 1).astype(np.float32))
