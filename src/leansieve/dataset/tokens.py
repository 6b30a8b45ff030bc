"""Labelled rows as training examples. The tokens of a training split stay on disk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from leansieve.dataset.labels import class_of, failing_line, label_of, leaves_goals
from leansieve.model.encoding import Encoded, Encoder
from leansieve.records import Row, problem_of, read_records
from leansieve.system.parallel import mapped

_ARRAYS = ("ids", "marks", "lines")


@dataclass(slots=True)
class Example:
    inputs: Callable[[int], Encoded]
    place: int
    problem: str
    id: str
    source: str
    valid: bool
    target: int
    good_marks: int
    """How many of the first marks are known to pass."""
    fails_next: bool
    """Whether the mark after them is known to fail."""
    weight: float = 1.0

    @property
    def encoded(self) -> Encoded:
        return self.inputs(self.place)


def examples_of(rows: Iterable[Row], encoder: Encoder, classes: tuple[str, ...]) -> list[Example]:
    found = [_encoded(encoder, classes, row) for row in rows]
    return [
        Example(lambda place: found[place][0], place, **labels)
        for place, (_, labels) in enumerate(found)
    ]


def stored_examples(
    split: Path, encoder: Encoder, classes: tuple[str, ...], folder: Path
) -> list[Example]:
    """The first process to come tokenises into `folder`, and all of them map that one copy."""
    from datasets import Dataset

    def entries() -> Iterator[dict[str, Any]]:
        for _, (encoded, labels) in mapped(
            partial(_encoded, encoder, classes), read_records(split)
        ):
            yield {name: getattr(encoded, name) for name in (*_ARRAYS, "truncated")} | labels

    table = Dataset.from_generator(entries, cache_dir=str(folder), fingerprint="tokens")

    def inputs(place: int) -> Encoded:
        ids, marks, lines = (np.array(table.data[name][place].values, np.int32) for name in _ARRAYS)
        return Encoded(ids, marks, lines, table.data["truncated"][place].as_py())

    rows = table.remove_columns([*_ARRAYS, "truncated"])
    return [Example(inputs, place, **labels) for place, labels in enumerate(rows)]


def _encoded(
    encoder: Encoder, classes: tuple[str, ...], row: Row
) -> tuple[Encoded, dict[str, Any]]:
    encoded, valid = encoder.encode(row["lean"]), bool(label_of(row))
    good, fails = (len(encoded.marks), False) if valid else _line_labels(row, encoded)
    return encoded, {
        "problem": problem_of(row), "id": str(row["id"]), "source": str(row.get("source", "")),
        "valid": valid, "target": class_of(row, classes), "good_marks": good, "fails_next": fails,
    }  # fmt: skip


def _line_labels(row: Row, encoded: Encoded) -> tuple[int, bool]:
    line = failing_line(row)
    if line is None:
        return 0, False
    if leaves_goals(row) and line >= encoded.lines[-1]:
        return len(encoded.marks) - 1, True  # Every line passes; the proof just stops short.
    good = int(np.searchsorted(encoded.lines, line))
    return good, bool(good < len(encoded.lines) and encoded.lines[good] == line)
