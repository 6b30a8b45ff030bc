"""Holes inside one step, at the parts of it that are proofs in their own right."""

from dataclasses import replace
from itertools import pairwise, takewhile
from textwrap import dedent

from ..text.brackets import closing_index, length_before, split_outside_brackets
from ..text.lexer import Words, texts_of
from ..text.lines import column_of
from .holes import Hole, after_claim, words_in
from .inline import calc_step, inline_words
from .proof import Proof, Step
from .script import Script, arguments, split_once


def inline_block(proof: Proof, step: Step, place: int) -> Hole | None:
    """The innermost `by …` that holds `place`, unless its tactics are steps of their own."""
    block = inline_words(proof, step, place)
    if not (hole := _hole(proof, step, block)) or len(block) < 2:
        return hole
    tactics = Script(proof.source, proof.words).steps(block[1:])
    # Goals that are left over are reported at the `by`.
    ends = [own[-1].end for own in tactics if own[-1].end < place or place == block[0].start]
    margin = " " * column_of(proof.source, block[1].start)
    accepted = proof.code[block[1].start : max(ends, default=0)]
    return replace(hole, accepted=dedent(margin + accepted))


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
        stated = split_outside_brackets(calc_step(proof, step, place), "calc")[-1]
        term = split_once(stated, ":=")[1] or ()
    is_held = term and term[0].text != "by" and term[0].start <= place
    return _hole(proof, step, term) if is_held else None


def _hole(proof: Proof, step: Step, words: Words, is_bare: bool = False) -> Hole | None:
    """`is_bare` is for an argument that has no brackets yet."""
    if not words:
        return None
    whole = words_in(proof, step)
    later = [word for word in whole if word.start > words[-1].start]
    # A tactic would take a comma after it for its own, and so too a `_` that is further right.
    opener, tail = ("(by", ")") if is_bare or texts_of(later[:1]) == [","] else ("by", "")
    is_next_step = not is_bare and texts_of(later[:1]) == ["_"]
    line = proof.code[proof.code.rfind("\n", 0, words[0].start) + 1 :]
    margins = [step.column, len(list(takewhile(str.isspace, line)))]
    # The steps of a `calc` set margins too, and its first may stand further right than the rest.
    aligned = [after for word, after in pairwise(whole) if word.text == "calc"]
    aligned += later[:1] if is_next_step else []
    margins += [column_of(proof.source, word.start) for word in aligned]
    end, lead = words[-1].end, f"{opener}\n{' ' * (max(margins) + 2)}"
    rest = "" if is_next_step else proof.source[end : step.end]
    return Hole(proof, words[0].start, end, end, lead, tail, rest)
