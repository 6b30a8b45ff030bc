"""Counts how phrases fared, and describes each training row by the counts of the other groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leansieve.dataset.labels import failing_line, label_of
from leansieve.heuristic.evidence import Floats, PhraseCounts, features_of
from leansieve.heuristic.line_features import FAMILIES, LineFeatures, line_features
from leansieve.records import Row, group_of, problem_of
from leansieve.system.on_disk import KeySet
from leansieve.system.parallel import mapped


@dataclass(frozen=True)
class Lesson:
    id: str
    problem: str
    group: str
    source: str
    valid: bool
    described: LineFeatures
    reached: NDArray[np.bool_]
    """The lines whose fate is known."""
    failed: NDArray[np.bool_]


def lessons_of(rows: Iterable[Row]) -> list[Lesson]:
    lessons = []
    for row in rows:
        described, valid = line_features(row["lean"]), bool(label_of(row))
        places = np.arange(len(described.lines))
        line = failing_line(row) or 0
        last = len(places) if valid else int(np.searchsorted(described.lines, line, "right")) - 1
        last += bool(line and described.cut and line > described.lines[-1])
        if len(places):
            names = str(row["id"]), problem_of(row), group_of(row), str(row.get("source", ""))
            lessons.append(Lesson(*names, valid, described, places <= last, places == last))
    return lessons


def accepted_phrases(rows: Iterable[Row]) -> PhraseCounts:
    """From proofs that another Lean accepted, one of each group. They only count as passes."""
    groups = KeySet()
    texts = (row["lean"] for row in rows if groups.add(group_of(row)))
    found = [phrases for _, phrases in mapped(_distinct_phrases, texts)]
    phrases, passed = np.unique(
        np.concatenate([np.zeros(0, np.uint32), *found]), return_counts=True
    )
    # Most phrases occur once, and would make the table several times as large.
    counts = passed[passed > 1, None] * np.array([1, 0, 0, 0])
    return PhraseCounts(phrases[passed > 1], counts.astype(np.float32))


def _distinct_phrases(source: str) -> NDArray[np.uint32]:
    return np.unique(line_features(source).phrases)


def counted_phrases(
    lessons: Sequence[Lesson], *more: PhraseCounts
) -> tuple[PhraseCounts, list[Floats]]:
    """All the phrase counts, and each lesson's features. Those leave its own group out, or every
    phrase of a valid row would look well tried, as it will not on a new problem."""
    reached, failed = Counter[str](), Counter[str]()
    groups: dict[str, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        reached[lesson.source] += int(lesson.reached.sum())
        failed[lesson.source] += int(lesson.failed.sum())
        groups[lesson.group].append(lesson)
    rates = {source: failed[source] / max(count, 1) for source, count in reached.items()}
    overall = failed.total() / max(reached.total(), 1)
    parts = {name: _group_counts(members, rates, overall) for name, members in groups.items()}
    whole = _summed([(part.phrases, part.counts) for part in (*parts.values(), *more)])
    features = []
    for lesson in lessons:
        phrases = lesson.described.phrases
        others = np.maximum(whole.of(phrases) - parts[lesson.group].of(phrases), 0)
        features.append(features_of(lesson.described, others))
    return whole, features


def _group_counts(
    lessons: Sequence[Lesson], rates: dict[str, float], overall: float
) -> PhraseCounts:
    entries = []
    for lesson in lessons:
        reached, failed = lesson.reached, lesson.failed
        by_line = np.stack([reached & ~failed, failed, reached * rates[lesson.source]], 1)
        entries.append((lesson.described.phrases, by_line[lesson.described.slots // len(FAMILIES)]))
    phrase_counts = _summed(entries)
    passed, failures, expected = phrase_counts.counts.T
    # Attempts on one problem repeat each other, so n sightings count as √n.
    sightings = passed + failures
    weight = np.maximum(sightings, 1) ** -0.5
    counts = [passed > 0, failures * weight, expected * weight, sightings * overall * weight]
    return PhraseCounts(phrase_counts.phrases, np.stack(counts, 1).astype(np.float32))


def _summed(entries: Sequence[tuple[NDArray[np.uint32], Floats]]) -> PhraseCounts:
    phrases, places = np.unique(np.concatenate([keys for keys, _ in entries]), return_inverse=True)
    columns = np.concatenate([counts for _, counts in entries]).T
    sums = [np.bincount(places, column, len(phrases)) for column in columns]
    return PhraseCounts(phrases, np.stack(sums, 1).astype(np.float32))
