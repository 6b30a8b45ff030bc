"""What the scheduler may know about attempts before paying for them: never a verdict or a time."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import ndtri

from leansieve.algebra.counterexamples import examples_for
from leansieve.heuristic.wording import wording_of
from leansieve.records import Row
from leansieve.records.schema import theorem_of
from leansieve.sieve.faults import openings
from leansieve.syntax.files.declarations import theorems
from leansieve.system.parallel import mapped

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class _Features(NamedTuple):
    length: float
    size: float
    words: dict[str, float]
    openings: list[int]
    seems_false: bool


@dataclass(frozen=True)
class Candidates:
    theorems: NDArray[np.int64]
    """Each attempt's theorem, as a number."""
    lengths: Floats
    sizes: Floats
    """See `Wording`, for these and the words."""
    vocabulary: dict[str, int]
    words: Any
    """A sparse matrix: which words of the vocabulary each attempt uses."""
    openings: NDArray[np.uint32]
    """See `faults.openings`. Each attempt's begin at its place in `opening_starts`."""
    opening_starts: Indices
    originals: Indices
    """For each attempt, this names the first on its theorem that has the same code."""
    hopeless: NDArray[np.bool_]
    """Holds a `sorry`, or repeats another attempt. These go last, but are still checked."""
    doubted: NDArray[np.bool_]
    """Its theorem is false for some numbers, as far as floating point can tell."""
    tie_breaks: Floats
    """From the text, because a file's order and ids can give verdicts away."""
    scores: Floats
    """The verifier's `p_valid`, or NaN."""

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        numbers, vocabulary = dict[str, int](), dict[str, int]()
        owners, lengths, codes, scores = array("q"), array("d"), array("q"), array("d")
        slots, values, starts, sorries = array("i"), array("f"), array("q", [0]), array("b")
        hashes, hash_starts, doubted, sizes = array("I"), array("q", [0]), array("b"), array("d")
        for row, features in mapped(_features, rows):
            owners.append(numbers.setdefault(theorem_of(row), len(numbers)))
            lengths.append(features.length)
            sizes.append(features.size)
            codes.append(features.openings[-1] if features.openings else -len(lengths))
            sorries.append("sorry" in features.words or "admit" in features.words)
            doubted.append(features.seems_false)
            slots.extend(vocabulary.setdefault(word, len(vocabulary)) for word in features.words)
            values.extend(features.words.values())
            starts.append(len(slots))
            hashes.extend(features.openings)
            hash_starts.append(len(hashes))
            scores.append(np.nan if row.get("p_valid") is None else row["p_valid"])
        keys = np.array(owners, dtype=np.int64) * 2**33 + np.array(codes, dtype=np.int64)
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        return cls(
            np.array(owners, dtype=np.int64),
            np.array(lengths),
            np.array(sizes),
            vocabulary,
            csr_matrix((np.asarray(values), slots, starts), shape=(len(keys), len(vocabulary))),
            np.asarray(hashes),
            np.asarray(hash_starts),
            firsts[places],
            np.array(sorries, dtype=bool) | (firsts[places] != np.arange(len(keys))),
            np.array(doubted, dtype=bool),
            np.array(codes, dtype=np.int64) * 2654435761 % 2**32 / 2**32,
            np.array(scores),
        )

    @property
    def theorem_count(self) -> int:
        return int(self.theorems.max(initial=-1)) + 1

    def scored(self, scores: Floats | None) -> Self:
        return replace(
            self, scores=np.full(len(self.lengths), np.nan) if scores is None else scores
        )

    def of_theorems(self, is_kept: NDArray[np.bool_]) -> Self:
        """`is_kept` has an entry for each theorem."""
        kept, counts = is_kept[self.theorems], np.diff(self.opening_starts)
        return replace(
            self,
            theorems=(np.cumsum(is_kept) - 1)[self.theorems[kept]],
            originals=(np.cumsum(kept) - 1)[self.originals[kept]],
            openings=self.openings[np.repeat(kept, counts)],
            opening_starts=np.cumsum([0, *counts[kept]]),
            lengths=self.lengths[kept],
            sizes=self.sizes[kept],
            words=self.words[kept],
            hopeless=self.hopeless[kept],
            doubted=self.doubted[kept],
            tie_breaks=self.tie_breaks[kept],
            scores=self.scores[kept],
        )

    def begins_with(self, attempt: int, opening: int) -> bool:
        start, stop = self.opening_starts[attempt : attempt + 2]
        return opening in self.openings[start:stop]

    def traits(self) -> Floats:
        """Columns: a constant, then the size and the score, each with its theorem's mean."""
        size = np.log1p(self.sizes)
        is_scored, score = ~np.isnan(self.scores), np.zeros_like(size)
        if is_scored.any():
            # Ranks, so that a verifier that is sure and wrong cannot bury a theorem.
            ordered = np.sort(self.scores[is_scored])
            ranks = sum(ordered.searchsorted(self.scores[is_scored], side) for side in _SIDES)
            # Spread as a normal distribution, so that the best and the worst stand out.
            score[is_scored] = ndtri(ranks / (2 * len(ordered))).clip(-_FARTHEST, _FARTHEST)
        columns = [np.ones_like(size)]
        for values, known in (
            (size - size.mean(), np.ones_like(is_scored)),
            (score, is_scored),
        ):
            means = np.bincount(self.theorems, values) / np.bincount(self.theorems, known).clip(1)
            columns += [values, means[self.theorems]]
        return np.column_stack(columns)


_SIDES: tuple[Any, ...] = ("left", "right")
_FARTHEST = 2.5


def _features(row: Row) -> _Features:
    if (lean := row.get("lean")) is None:
        # About what a proof of this length compresses to.
        return _Features(row["length"], 6 * row["length"] ** 0.6, {}, [], False)
    claim = next((theorem.signature for theorem in theorems(lean)[-1:]), ())
    is_false = bool(claim) and _seems_false(lean[claim[0].start : claim[-1].end])
    return _Features(*wording_of(lean), list(openings(lean).values()), is_false)


@lru_cache(maxsize=16_384)
def _seems_false(signature: str) -> bool:
    return examples_for(signature).seem_to_refute()
