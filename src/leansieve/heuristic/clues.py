"""What no count of phrases can tell about a line: whether the library has the names that it cites,
and how the claim that it works on fares on numbers.

Shipped lexicons rest on all of it, `counterexamples.py` included: a change needs a new lexicon format.
"""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..algebra.counterexamples import Examples, Trial
from ..algebra.formulas import UNKNOWN, Formula, claim_of
from ..syntax.claims.binders import binders_and_claim
from ..syntax.files.declarations import theorems
from ..text.brackets import length_before
from ..text.header import open_namespaces
from ..text.lexer import Token, texts_of
from .line_roles import LineRole, Words, line_roles

CLUES = 15
_MOST_CLAIMS = 40
_CLAIM_WORDS = 300
_SIDES = {"left": 0, "Or.inl": 0, "right": 1, "Or.inr": 1}
_ASSUMING = frozenset({
    *("by_cases", "by_contra", "by_contra!", "contrapose", "contrapose!", "cases", "cases'", "wlog"),
    *("induction", "induction'", "interval_cases", "le_total", "le_or_lt", "eq_or_ne", "exfalso"),
})  # fmt: skip
"""After one of these, a step may have hypotheses that the theorem lacks."""


def _hashed(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


class Library:
    """Names, by their sorted hashes. An empty one knows nothing, and so misses nothing."""

    def __init__(self, hashes: NDArray[np.uint32]) -> None:
        self.hashes = hashes

    @classmethod
    def of(cls, names: Iterable[str]) -> "Library":
        return cls(np.unique(np.fromiter(map(_hashed, names), np.uint32)))

    def _has(self, name: str) -> bool:
        wanted = np.uint32(_hashed(name))
        place = int(self.hashes.searchsorted(wanted))
        return wanted in self.hashes[place : place + 1]

    def meanings(self, word: str, namespaces: Sequence[str]) -> int:
        """How many declarations the word may mean."""
        if not len(self.hashes):
            return 1
        found = sum(self._has(f"{space}.{word}".lstrip(".")) for space in {"", *namespaces})
        lemma = word.rpartition(".")[0]
        # `abs_le.mp` is a field of a lemma, whereas `Real.made_up` is no field of `Real`.
        if not found and lemma.rpartition(".")[2][:1].islower() and word.count(".") < 8:
            return self.meanings(lemma, namespaces)
        return found


def cited(role: LineRole) -> Iterator[str]:
    for before, word, is_local in zip(["", *role.words], role.words, role.local, strict=False):
        if word[0].isalpha() and not is_local and before not in (".", "theorem", "lemma"):
            yield word


def clues_of(source: str, lines: int, library: Library) -> NDArray[np.float32]:
    """A row for each of the first `lines` lines of code."""
    namespaces, found = open_namespaces(source)[:20], theorems(source)
    examples = Examples(claim_of(found[-1].signature) if found else UNKNOWN)
    claims = {
        words: examples.tried(claim)
        for words, claim in islice(_claims(found[-1].proof if found else ()), _MOST_CLAIMS)
    }
    goal, assumes, rows = examples.conclusion, False, []
    whole = chosen = examples.tried(goal)
    for role in islice(line_roles(source), lines):
        for side in (_SIDES[word] for word in role.words if word in _SIDES):
            if goal.head == "∨" and role.goal not in claims:
                goal = goal.parts[side]
                chosen = examples.tried(goal)
        assumes |= not _ASSUMING.isdisjoint(role.words)
        goal_claim = claims.get(role.goal, chosen)
        meanings = [library.meanings(word, namespaces) for word in set(cited(role))]
        rows.append([
            0 in meanings, 0 in meanings and role.zone == "plain", max(meanings, default=0) > 1,
            *_numbers(whole), *_numbers(goal_claim), assumes, goal_claim.refuted and not assumes,
            not examples.fit.any(), examples.fit.max() == 1,
        ])  # fmt: skip
    return np.array(rows, np.float32).reshape(-1, CLUES)


def _numbers(trial: Trial) -> list[float]:
    return [trial.tested, trial.refuted, trial.doubted, math.log10(trial.slack + 1e-3) / 3]


def _claims(proof: Sequence[Token]) -> Iterator[tuple[Words, Formula]]:
    """Each `have`'s claim, under the words that `line_roles` gives as its goal."""
    for index, word in enumerate(proof):
        if word.text == "have":
            rest = proof[index + 1 : index + _CLAIM_WORDS]
            signature = rest[: length_before(texts_of(rest), ":=")]
            yield tuple(texts_of(binders_and_claim(signature)[1])), claim_of(signature)
