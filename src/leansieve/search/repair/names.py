"""What to try where an attempt cites a lemma that the library does not have."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from leansieve.syntax.brackets import closing_index, items_in
from leansieve.syntax.lexer import Change, Token
from leansieve.syntax.proof import Proof

_NEAREST = 4
_COMPARED = 1000
_LEAST_SIMILARITY = 0.6
_NEED_A_LIST = ("rw", "rwa", "rewrite", "simp_rw")


def guesses(proof: Proof, place: int, name: str, library: Collection[str]) -> Iterator[Change]:
    """Names that are spelled much like it, and then its list of hints or rules without it."""
    word = next((own for own in proof.words if own.start <= place < own.end), None)
    if word is None or not (cited := _cited(word.text, name)):
        return
    for other in similar_names(cited, library):
        yield Change(word.start, word.start + len(cited), other)
    yield from _out_of_its_list(proof, word)


def _cited(word: str, name: str) -> str | None:
    """Lean's message has the full name, and may have the fields that follow it."""
    cited = re.sub(r"(\.(mpr?|[12]|symm|le|ne'?))+$", "", word)
    return cited if cited.rpartition(".")[2] in name.split(".") else None


def similar_names(name: str, library: Collection[str]) -> list[str]:
    parts = set(re.split(r"[._]", name))
    shared = Counter(other for part in parts for other in library if part in other)
    # Among those that share as many words, one of the same length is the likeliest.
    near = sorted(shared, key=lambda other: (-shared[other], abs(len(other) - len(name)), other))
    return get_close_matches(name, near[:_COMPARED], _NEAREST, _LEAST_SIMILARITY)


def _out_of_its_list(proof: Proof, word: Token) -> Iterator[Change]:
    words, at = proof.words, proof.words.index(word)
    for opening in reversed(range(at)):
        if words[opening].text == "[" and (closing := closing_index(words, opening)) > at:
            items = items_in(words, opening)
            kept = [proof.code[own[0].start : own[-1].end] for own in items if word not in own]
            if kept:
                yield Change(words[opening].end, words[closing].start, ", ".join(kept))
            elif words[opening - 1].text not in _NEED_A_LIST:
                yield Change(words[opening - 1].end, words[closing].end, "")
            return
