"""Holes inside one step, at the parts of it that are proofs in their own right."""

from itertools import takewhile

from .brackets import OPENERS, closing_index, length_before, split_outside_brackets
from .holes import Hole, after_claim, words_in
from .layout import column_of
from .lexer import Words, texts_of
from .proof import Proof, Step
from .script import Script, arguments, split_once

_STATING = frozenset({"have", "show", "obtain", "suffices", "by_cases", "rcases", "cases", "set"})
"""After one of these, a colon is the tactic's own."""


def inline_block(proof: Proof, step: Step, place: int) -> Hole | None:
    """The innermost `by …` that holds `place`, unless its tactics are steps of their own."""
    words = _calc_step(proof, step, place)
    for at in reversed(range(len(words) - 1)):
        if words[at].text == "by" and words[at].start <= place:
            block = words[at : at + _block_length(words, at)]
            if place <= block[-1].end:
                has_steps = any(own.start == words[at + 1].start for own in proof.steps)
                return None if has_steps else _hole(proof, step, block)
    return None


def argument(proof: Proof, step: Step, place: int) -> Hole | None:
    """The argument that begins at `place`, with its brackets."""
    words = words_in(proof, step)
    at = next((index for index, word in enumerate(words) if word.start == place), 0)
    if not at:
        return None
    if words[at - 1].text == "(":
        return _hole(proof, step, words[at : closing_index(words, at - 1)])
    rest = words[at : at + length_before(texts_of(words[at:]), ",")]
    if not rest or words[at - 1].text in ("⟨", ","):
        return _hole(proof, step, rest)
    return _hole(proof, step, arguments(rest)[0], is_bare=True)


def term_proof(proof: Proof, step: Step, place: int) -> Hole | None:
    """The term after the `:=` of a `calc` step or a `have`, if it holds `place`."""
    term: Words = after_claim(proof, step)[1:]
    if any(word.text == "calc" and word.start < place for word in words_in(proof, step)):
        stated = split_outside_brackets(_calc_step(proof, step, place), "calc")[-1]
        term = split_once(stated, ":=")[1] or ()
    is_held = term and term[0].text != "by" and term[0].start <= place
    return _hole(proof, step, term) if is_held else None


def _calc_step(proof: Proof, step: Step, place: int) -> Words:
    """The one that holds `place`, or else the whole step."""
    words = words_in(proof, step)
    parts = Script(proof.source, words).calc_steps(words) if "calc" in texts_of(words) else [words]
    return [part for part in parts if part[0].start <= place][-1]


def _block_length(words: Words, at: int) -> int:
    texts = texts_of(words[at:])
    around = (own for own in reversed(range(at)) if words[own].text in OPENERS)
    opener = next((words[own].text for own in around if closing_index(words, own) > at), None)
    if opener != "(":
        return length_before(texts, opener and ",")
    length = length_before(texts, ":")
    return length if _STATING.isdisjoint(texts[:length]) else length_before(texts)


def _hole(proof: Proof, step: Step, words: Words, is_bare: bool = False) -> Hole | None:
    """`is_bare` is for an argument that has no brackets yet."""
    if not words:
        return None
    later = [word for word in words_in(proof, step) if word.start > words[-1].start]
    # A tactic would take a comma after it for its own, and so too a `_` that is further right.
    opener, tail = ("(by", ")") if is_bare or texts_of(later[:1]) == [","] else ("by", "")
    is_next_step = not is_bare and texts_of(later[:1]) == ["_"]
    line = proof.code[proof.code.rfind("\n", 0, words[0].start) + 1 :]
    margins = [step.column, len(list(takewhile(str.isspace, line)))]
    margins += [column_of(proof.source, later[0].start)] if is_next_step else []
    end, lead = words[-1].end, f"{opener}\n{' ' * (max(margins) + 2)}"
    rest = "" if is_next_step else proof.source[end : step.end]
    return Hole(proof, words[0].start, end, end, lead, tail, rest)
