"""What the scheduler may know about attempts before paying for them: never a verdict or a time."""

import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from leansieve.records import Row
from leansieve.records.schema import theorem_of
from leansieve.syntax.header import bare_code
from leansieve.syntax.lexer import code_tokens
from leansieve.system.parallel import mapped

Floats = NDArray[np.float64]

_WORD_SLOTS = 2**15


@dataclass(frozen=True)
class Candidates:
    theorems: NDArray[np.int64]
    """Each attempt's theorem, as a number."""
    lengths: Floats
    words: Any
    """A sparse matrix: which words each proof uses."""
    hopeless: NDArray[np.bool_]
    """Holds a `sorry`, or repeats another attempt. These go last, but are still checked."""
    tie_breaks: Floats
    """From the text, because a file's order and ids can give verdicts away."""
    scores: Floats | None = None
    """The verifier's `p_valid`."""

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        numbers: dict[str, int] = {}
        theorems, lengths, hashes, scores = array("q"), array("d"), array("q"), array("d")
        slots, starts, sorries = array("i"), array("q", [0]), array("b")
        for row, (length, words, has_sorry) in mapped(_features, rows):
            theorems.append(numbers.setdefault(theorem_of(row), len(numbers)))
            lengths.append(length)
            hashes.append(zlib.crc32(row["lean"].encode()) if row.get("lean") else -len(lengths))
            sorries.append(has_sorry)
            slots.extend(words)
            starts.append(len(slots))
            scores.append(np.nan if row.get("p_valid") is None else row["p_valid"])
        counts = np.diff(starts)
        values = np.repeat((1 / np.sqrt(np.maximum(counts, 1))).astype(np.float32), counts)
        keys = np.array(theorems, dtype=np.int64) * 2**33 + np.array(hashes, dtype=np.int64)
        repeated = np.ones(len(keys), dtype=bool)
        repeated[np.unique(keys, return_index=True)[1]] = False
        found = cls(
            np.array(theorems, dtype=np.int64),
            np.array(lengths),
            csr_matrix((values, slots, starts), shape=(len(keys), _WORD_SLOTS)),
            np.array(sorries, dtype=bool) | repeated,
            np.array(hashes, dtype=np.int64) * 2654435761 % 2**32 / 2**32,
        )
        return found.scored(np.array(scores))

    @property
    def theorem_count(self) -> int:
        return int(self.theorems.max(initial=-1)) + 1

    def scored(self, scores: Floats | None) -> Self:
        if scores is None or np.isnan(scores).all():
            return replace(self, scores=None)
        return replace(self, scores=np.nan_to_num(scores, nan=float(np.nanmedian(scores))))


def _features(row: Row) -> tuple[float, list[int], bool]:
    if row.get("lean") is None:
        return row["length"], [], False
    code = bare_code(row["lean"])
    proof = code_tokens(code[max(code.find(":= by"), 0) :])
    words = sorted({word.text for word in proof if word.kind == "name" and len(word.text) > 2})
    slots = [zlib.crc32(word.encode()) % _WORD_SLOTS for word in words]
    return len(code), slots, "sorry" in words or "admit" in words
