"""Finds the proofs of similar goals, and renames them to fit."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np

from leansieve.syntax.claims.binders import binders_and_claim, bound_names, renamed
from leansieve.syntax.claims.notation import SYNONYMS
from leansieve.syntax.tactics.proof import Proof
from leansieve.system.errors import LeansieveError
from leansieve.system.storage import atomic_file
from leansieve.text.lexer import Token, code_tokens
from leansieve.text.lines import column_of

Words = tuple[str, ...]

_RELATIONS = frozenset("=<>≤≥≠∣∈∉∧∨¬↔∀∃≡") | {"Prime", "Even", "Odd", "Coprime"}
_LONGEST_PHRASE = 4
_FORMAT = 1


class Sequent(NamedTuple):
    """A goal: its locals with their types, and its target."""

    locals: tuple[tuple[str, Words], ...]
    target: Words

    @property
    def variables(self) -> list[str]:
        return [name for name, words in self.locals if not _is_fact(words)]

    @property
    def facts(self) -> dict[str, Words]:
        return {name: words for name, words in self.locals if _is_fact(words)}


class Solved(NamedTuple):
    goal: Sequent
    steps: str
    group: str


def spelled(words: Iterable[Token]) -> Words:
    return tuple(SYNONYMS.get(word.text, word.text) for word in words)


def _is_fact(words: Words) -> bool:
    return any(word.rpartition(".")[2] in _RELATIONS for word in words)


def sequent_of(signature: Sequence[Token]) -> Sequent:
    binders, claim = binders_and_claim(signature)
    named = ((name.text, spelled(binder.type)) for binder in binders for name in binder.names)
    return Sequent(tuple(named), spelled(claim))


def block_of(code: str, start: int, end: int) -> str:
    """The steps from `start` on, without comments or a common indent."""
    lines = (" " * column_of(code, start) + code[start:end]).split("\n")
    return textwrap.dedent("\n".join(line.rstrip() for line in lines if line.strip()))


def solved_theorem(source: str, group: str) -> Solved | None:
    proof = Proof.of(source)
    if proof is None or not proof.is_tactic:
        return None
    steps = block_of(proof.code, proof.words[0].start, proof.theorem.end)
    return Solved(sequent_of(proof.theorem.signature), steps, group)


def solved_steps(source: str, group: str) -> Iterator[Solved]:
    """Each `have` with its proof, under the theorem's own locals."""
    if (proof := Proof.of(source)) is None:
        return
    given = sequent_of(proof.theorem.signature).locals
    for signature, tactics in filter(None, (step.have for step in proof.steps)):
        claim, steps = (
            sequent_of(signature),
            block_of(proof.code, tactics[0].start, tactics[-1].end),
        )
        yield Solved(Sequent(given + claim.locals, claim.target), steps, group)


def _phrases(goal: Sequent) -> Iterator[str]:
    """Variables go by their order, so that their names do not matter."""
    bound = bound_names(list(code_tokens(" ".join(goal.target))))
    order = {name: f"${place}" for place, name in enumerate([*goal.variables, *bound])}
    parts = [("⊢", goal.target), *(("h", words) for _, words in goal.locals)]
    for side, words in parts:
        plain = ["^^", *(order.get(word, word) for word in words), "$$"]
        for size in range(1, _LONGEST_PHRASE + 1):
            runs = (plain[start : start + size] for start in range(len(plain) - size + 1))
            yield from (" ".join([side, *run]) for run in runs)


def fitted(solved: Solved, goal: Sequent) -> str:
    """Variables are matched by their order, and each hypothesis with the one most like it."""
    names = dict(zip(solved.goal.variables, goal.variables, strict=False))
    used, facts = {word.head for word in code_tokens(solved.steps)}, goal.facts
    for name, words in solved.goal.facts.items():
        if name in used and facts:
            wanted = [names.get(word, word) for word in words]
            names[name] = max(facts, key=lambda h: SequenceMatcher(None, wanted, facts[h]).ratio())
    # A name that the steps bind themselves must not hide one that they now need.
    hidden = {new for old, new in names.items() if old in used} & used - names.keys()
    return renamed(solved.steps, names | {name: f"{name}'" for name in hidden})


def _counted(goals: Iterable[Sequent]) -> Any:
    """A sparse matrix of phrases, by their hashes."""
    from sklearn.feature_extraction.text import HashingVectorizer  # It is slow to import.

    hashing = HashingVectorizer(
        analyzer=_phrases, alternate_sign=False, norm=None, dtype=np.float32
    )
    counts = hashing.transform(goals)
    counts.data = 1 + np.log(counts.data)
    return counts


class ProofIndex:
    """Compares goals by the cosine of their phrases' TF-IDF."""

    def __init__(self, entries: Sequence[str], by_phrase: Any) -> None:
        """Each entry is a `Solved` as JSON, and has a column of `by_phrase`."""
        self._entries, self._by_phrase = entries, by_phrase
        self._rarity = np.log((1 + len(entries)) / (1 + np.diff(by_phrase.indptr))) + 1
        weighted = by_phrase.multiply(self._rarity[:, None].astype(np.float32))
        self._lengths = np.sqrt(np.asarray(weighted.power(2).sum(0))[0]).clip(1e-9)

    @classmethod
    def of(cls, solved: Iterable[Solved]) -> Self:
        entries = []

        def goals() -> Iterator[Sequent]:
            for entry in solved:
                entries.append(json.dumps(entry))
                yield entry.goal
            yield Sequent((), ())  # The vectorizer refuses an empty list.

        by_phrase = _counted(goals())[:-1].T.tocsr()
        return cls(entries, by_phrase)

    def __len__(self) -> int:
        return len(self._entries)

    def nearest(self, goal: Sequent, count: int) -> Iterator[tuple[float, Solved]]:
        """With their similarity, the greatest first."""
        query = _counted([goal])
        rarity = self._rarity[query.indices]
        query.data *= rarity**2 / np.linalg.norm(query.data * rarity)
        similarity = (query @ self._by_phrase).toarray()[0] / self._lengths
        for place in np.argsort(-similarity, kind="stable")[:count]:
            (known, target), steps, group = json.loads(self._entries[place])
            sequent = Sequent(tuple((name, tuple(words)) for name, words in known), tuple(target))
            yield float(similarity[place]), Solved(sequent, steps, group)

    def save(self, path: Path) -> None:
        matrix, entries = (
            self._by_phrase,
            np.frombuffer("\n".join(self._entries).encode(), np.uint8),
        )
        parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        with atomic_file(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, format=_FORMAT, entries=entries, **parts)

    @classmethod
    def load(cls, path: Path) -> Self:
        from scipy.sparse import csr_matrix

        try:
            with np.load(path) as saved:
                if saved["format"] != _FORMAT:
                    raise LeansieveError(f"{path}: needs a newer leansieve")
                entries = saved["entries"].tobytes().decode().splitlines()
                parts = saved["data"], saved["indices"], saved["indptr"]
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise LeansieveError(f"{path}: not an index; `leansieve index` writes one") from None
        return cls(entries, csr_matrix(parts, (len(parts[2]) - 1, len(entries))))
