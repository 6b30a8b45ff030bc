"""An inverted index of a benchmark's n-grams, to look statements up in one at a time."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from leansieve.records import Json, Row
from leansieve.syntax.files.clauses import Clause, clauses_of, in_any_order, numbered
from leansieve.syntax.files.declarations import declarations
from leansieve.syntax.files.goals import claims_in

DEFAULT_THRESHOLD = 0.55
_GRAM_TOKENS = 4
_WORD_GRAM = 4
_INFORMAL_THRESHOLD = 0.5
_MIN_WORD_GRAMS = 6
_TELLING_WORDS = 20
"""A conclusion this long is the problem itself, whatever the hypotheses around it."""
_TELLING_NAME = re.compile(r"(?=.{12})(?!problem|exercise|theorem|lemma|example)\w+_\w*\d\w*")
"""A name such as `aime_1987_p8` is one problem, however an edition has restated it."""
_CONTAINED_EXTRA = 12
"""How many n-grams a look-alike may add to a whole benchmark statement: about two hypotheses."""


@dataclass(frozen=True)
class Match:
    benchmark: Json
    similarity: float
    reason: str
    text: str
    """The claim or the words that matched."""


def _grams(clauses: list[Clause]) -> set[Clause]:
    """Within a clause, so that moving a hypothesis changes none; variables are numbered within
    each n-gram, so that renaming or adding one changes none."""
    grams = set()
    for clause in clauses:
        marked = ("<<", *["≤" if word == "<" else word for word in clause], ">>")
        for start in range(max(1, len(marked) - _GRAM_TOKENS + 1)):
            grams.add(numbered(marked[start : start + _GRAM_TOKENS]))
    return grams


def _word_grams(text: str) -> set[Clause]:
    words = re.findall(
        r"[a-z]+|\d+|[-+*/^=<>]", re.sub(r"\\(left|right|[dt](?=frac))", "", text.lower())
    )
    return {tuple(words[i : i + _WORD_GRAM]) for i in range(len(words) - _WORD_GRAM + 1)}


class _Postings:
    """Weighted sets: an n-gram that many benchmark statements share says little."""

    def __init__(self, sets: list[set[Clause]]) -> None:
        self._holders: dict[Clause, list[int]] = defaultdict(list)
        for index, grams in enumerate(sets):
            for gram in grams:
                self._holders[gram].append(index)
        self._weights = {gram: 1 / math.sqrt(len(held)) for gram, held in self._holders.items()}
        self._sets = sets
        self._totals = [self._weight(grams) for grams in sets]

    def _weight(self, grams: set[Clause]) -> float:
        return sum([self._weights.get(gram, 1.0) for gram in grams])

    def near(self, grams: set[Clause]) -> Iterable[tuple[int, float, int | None]]:
        """Entries, their Jaccard similarity and, if `grams` holds all of one, how many more."""
        known = sorted(grams & self._holders.keys(), key=lambda gram: len(self._holders[gram]))
        # A close entry shares the rarest n-grams, so the common ones need no look-up.
        votes = Counter(
            index for gram in known[: 3 + len(known) // 2] for index in self._holders[gram]
        )
        total = self._weight(grams)
        for index, _ in votes.most_common(8):
            entry = self._sets[index]
            shared = self._weight(grams & entry)
            extra = len(grams) - len(entry) if entry <= grams else None
            yield index, shared / (total + self._totals[index] - shared), extra


class BenchmarkIndex:
    def __init__(self, rows: Iterable[Row | Json], threshold: float = DEFAULT_THRESHOLD) -> None:
        self.rows: list[Json] = []
        """One for each goal of the benchmark."""
        self._threshold, self._last_clean = threshold, ""
        self._conclusions: list[Clause] = []
        self._exact: dict[tuple[Clause, ...], int] = {}
        self._names: dict[str | None, int] = {}
        formal = []
        for row in rows:
            for goal in (goal for goal in claims_in(row["statement"]) if goal.signature):
                clauses = clauses_of(goal)
                self._exact.setdefault(in_any_order(clauses), len(self.rows))
                if _TELLING_NAME.fullmatch(goal.short_name or ""):
                    self._names.setdefault(goal.short_name, len(self.rows))
                claim = row["statement"][goal.start : goal.end]
                self.rows.append({"id": row["id"], "informal": row.get("informal"), "claim": claim})
                self._conclusions.append(numbered(clauses[-1]))
                formal.append(_grams(clauses))
        self._long_conclusions = {
            words: index
            for index, words in enumerate(self._conclusions)
            if len(words) >= _TELLING_WORDS
        }
        self._formal = _Postings(formal)
        self._informal = _Postings([_word_grams(row.get("informal") or "") for row in self.rows])

    def match_file(self, source: str) -> Match | None:
        """Every declaration counts: a helper lemma can be a benchmark problem too."""
        for theorem in reversed(declarations(source)):
            claim = source[theorem.start : theorem.signature_end]
            if theorem.signature and claim != self._last_clean:
                if match := self._match_claim(claim, clauses_of(theorem)):
                    return match
                if (index := self._names.get(theorem.short_name)) is not None:
                    return Match(self.rows[index], 0.0, "same name", claim)
                self._last_clean = claim  # Attempts on one statement come in runs.
        return None

    def _match_claim(self, claim: str, clauses: list[Clause]) -> Match | None:
        if (index := self._exact.get(in_any_order(clauses))) is not None:
            return Match(self.rows[index], 1.0, "same statement", claim)
        grams, best = _grams(clauses), None
        for index, similarity, extra in self._formal.near(grams):
            same_goal = numbered(clauses[-1]) == self._conclusions[index]
            if same_goal and extra is not None and extra <= _CONTAINED_EXTRA and similarity > 0.15:
                reason = "hypothesis added"
            elif similarity >= self._threshold and len(grams) > 6:
                reason = "near copy"
            else:
                continue
            if best is None or similarity > best.similarity:
                best = Match(self.rows[index], similarity, reason, claim)
        return best or self._match_conclusion(claim, clauses[-1])

    def _match_conclusion(self, claim: str, conclusion: Clause) -> Match | None:
        for is_and, part in groupby(conclusion, lambda word: word == "∧"):
            index = None if is_and else self._long_conclusions.get(numbered(list(part)))
            if index is not None:
                return Match(self.rows[index], 1.0, "same conclusion", claim)
        return None

    def match_words(self, informal: str) -> Match | None:
        grams = _word_grams(informal)
        if len(grams) < _MIN_WORD_GRAMS:
            return None
        index, similarity, _ = max(
            self._informal.near(grams), key=lambda n: n[1], default=(0, 0, 0)
        )
        if similarity < _INFORMAL_THRESHOLD:
            return None
        return Match(self.rows[index], similarity, "same informal text", informal)
