"""Finds the `by …` blocks that lie within a step: in its brackets, its `calc` or its one line."""

from ..text.brackets import OPENERS, closing_index, length_before
from ..text.lexer import Words, texts_of
from ..text.lines import column_of
from .holes import words_in
from .proof import Proof, Step
from .script import Script

_STATING = frozenset({"have", "show", "obtain", "suffices", "by_cases", "rcases", "cases", "set"})
"""After one of these, a colon is the tactic's own."""


def inline_words(proof: Proof, step: Step, place: int) -> Words:
    """The innermost `by …` that holds `place`, unless its tactics are steps of their own."""
    words = calc_step(proof, step, place)
    for at in reversed(range(len(words) - 1)):
        if words[at].text == "by" and words[at].start <= place:
            block = _within_its_indent(proof, words[at : at + _block_length(words, at)])
            if place <= block[-1].end:
                return () if any(own.start == words[at + 1].start for own in proof.steps) else block
    return ()


def inline_step(proof: Proof, step: Step, place: int) -> Step:
    """The step of that block which holds `place`, or else `step`. A `;` does not end it."""
    if not (block := inline_words(proof, step, place)[1:]):
        return step
    lines = _lines(proof, block)
    at = max((index for index, own in enumerate(lines) if own[0].start <= place), default=0)
    start, following = lines[at][0].start, next((own[0].start for own in lines[at + 1 :]), None)
    return Step(start, lines[at][-1].end, column_of(proof.source, start), block[-1].end, following)


def calc_step(proof: Proof, step: Step, place: int) -> Words:
    """The one that holds `place`, or else the whole step."""
    words = words_in(proof, step)
    parts = Script(proof.source, words).calc_steps(words) if "calc" in texts_of(words) else [words]
    return [part for part in parts if part[0].start <= place][-1]


def _block_length(words: Words, at: int) -> int:
    """As far as its brackets allow."""
    texts = texts_of(words[at:])
    around = (own for own in reversed(range(at)) if words[own].text in OPENERS)
    opener = next((words[own].text for own in around if closing_index(words, own) > at), None)
    if opener != "(":
        return length_before(texts, opener and ",")
    length = length_before(texts, ":")
    return length if _STATING.isdisjoint(texts[:length]) else length_before(texts)


def _within_its_indent(proof: Proof, block: Words) -> Words:
    length = 1
    for line in _lines(proof, block[1:]):
        if column_of(proof.source, line[0].start) < column_of(proof.source, block[1].start):
            break
        length += len(line)
    return block[:length]


def _lines(proof: Proof, tactics: Words) -> list[Words]:
    """Each with the lines that continue it."""
    return Script(proof.source, proof.words).lines(tactics)
