"""Edits that may take Lean past a lemma, a hint, a rule or a tactic that it fails on."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise

from leansieve.lean.error_kinds import unknown_name
from leansieve.lean.verdict import Verdict
from leansieve.syntax.proof import Proof
from leansieve.text.brackets import closing_index, items_in
from leansieve.text.lexer import Change, Token

_NEAREST = 4
_COMPARED = 1000
_LEAST_SIMILARITY = 0.6
_NO_REWRITE = "Tactic `rewrite` failed"
_NEED_A_LIST = ("rw", "rwa", "rewrite", "simp_rw")


def guesses(proof: Proof, place: int, error: str, library: frozenset[str]) -> Iterator[Change]:
    """Names that are spelled much like an unknown one, and then edits to the list around `place`."""
    word = next((own for own in proof.words if own.start <= place < own.end), None)
    if word is None:
        return
    if word.text == "native_decide":
        yield Change(word.start, word.end, "decide +kernel")
    if (name := unknown_name(error)) and (cited := _cited(word.text, name)):
        for other in similar_names(cited, library):
            yield Change(word.start, word.start + len(cited), other)
    yield from _of_its_list(proof, word, error)


def is_past(found: Verdict, before: Verdict, edited_column: int) -> bool:
    """Whether Lean accepted a guess, even if it then failed on something else."""
    if before.outcome != "error":
        return found.outcome == before.outcome
    # An earlier line counts too: that is where goals that are left over are reported.
    if found.error_line != before.error_line:
        return found.error_line is not None
    if (error := found.error or "").startswith("linarith failed"):
        return True
    # A wrong name may fail further right too, on its arguments.
    if (name := unknown_name(before.error)) and not error.startswith(_NO_REWRITE):
        return (unknown_name(error) or name) != name
    return (found.error_column or 0) > edited_column


def _cited(word: str, name: str) -> str | None:
    """Lean's message has the full name, and may have the fields that follow it."""
    cited = re.sub(r"(\.(mpr?|[12]|symm|le|ne'?))+$", "", word)
    return cited if cited.rpartition(".")[2] in name.split(".") else None


@lru_cache(maxsize=256)  # It takes a second on Mathlib, and siblings invent the same lemmas.
def similar_names(name: str, library: frozenset[str]) -> list[str]:
    """First those that differ from it only in their namespace."""
    parts = set(re.split(r"[._]", name))
    shared = Counter(other for part in parts for other in library if part in other)
    # Among those that share as many words, one of the same length is the likeliest.
    near = sorted(shared, key=lambda other: (-shared[other], abs(len(other) - len(name)), other))
    last = name.rpartition(".")[2]
    namesakes = [other for other in near if last in (other, other.partition(".")[2])][:_NEAREST]
    alike = get_close_matches(name, near[:_COMPARED], _NEAREST, _LEAST_SIMILARITY)
    return list(dict.fromkeys([*namesakes, *alike]))[: _NEAREST + 1]


def _of_its_list(proof: Proof, word: Token, error: str) -> Iterator[Change]:
    words, at = proof.words, proof.words.index(word)
    for opening in reversed(range(at)):
        if words[opening].text == "[" and (closing := closing_index(words, opening)) > at:
            items, tactic = items_in(words, opening), words[opening - 1]
            # `simp` also rewrites under binders, but often loops on a rule that is turned round.
            may_loop = any(own[0].text == "←" for own in items)
            if tactic.text in ("rw", "rewrite") and error.startswith(_NO_REWRITE) and not may_loop:
                yield Change(tactic.start, tactic.end, "simp only")
            if len(items) > 1:
                yield from _without_item(items, word)
            elif tactic.text not in _NEED_A_LIST:
                yield Change(tactic.end, words[closing].end, "")
            return


def _without_item(items: list[list[Token]], word: Token) -> Iterator[Change]:
    if word in items[0]:
        yield Change(items[0][0].start, items[1][0].start, "")
    yield from (Change(a[-1].end, b[-1].end, "") for a, b in pairwise(items) if word in b)
