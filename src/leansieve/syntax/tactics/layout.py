"""Takes a block of tactics apart as Lean's parser would: by indents, `;` and `<;>`.

Every reader of proofs goes through these rules, so that all agree on where a step ends.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...text.brackets import OPENERS, PAIRS, depths, split_outside_brackets
from ...text.lexer import Token, Words, texts_of
from ...text.lines import lines_of

_UNFINISHED = frozenset({"<;>", ",", ":=", ":", "<|", "+", "=", "≤", "<", "≥", ">", "∧", "∨", "→"})
"""A line that ends in one of these goes on. A `*` is not among them, because of `simp at *`."""
_BULLETS = ("·", ".")
_CASES = ("|", "case", "next")
COMBINATORS = frozenset({"try", "repeat", "repeat'", "all_goals", "any_goals", "focus"})
_TAKE_THE_REST = COMBINATORS | {"by", "·", "=>", "calc", "first"}
"""The rest of a tactic belongs to such a word, with any `;` or `<;>` in it."""


class Layout:
    """Knows the line and the column of each of a file's words."""

    def __init__(self, source: str, words: Words) -> None:
        self._places: dict[int, tuple[int, int]] = {}
        self._line_starts: set[int] = set()
        for number, column, span in lines_of(source, words):
            first = words[span.start].start
            self._line_starts.add(first)
            for word in words[span.start : span.stop]:
                self._places[word.start] = number, column + word.start - first

    def line_of(self, word: Token) -> int:
        return self._places[word.start][0]

    def column_of(self, word: Token) -> int:
        return self._places[word.start][1]

    def _starts_afresh(self, words: Words, index: int) -> bool:
        return words[index].start in self._line_starts and words[index - 1].text not in _UNFINISHED

    def steps(self, block: Words) -> list[Words]:
        """Each step is a line with the lines that continue it. A case, as `| zero => …`, is one too."""
        cuts = [0]
        for index, open_brackets in enumerate(depths(texts_of(block[:-1])), 1):
            word = block[index]
            fits = word.text == "|" if block[0].text == "|" else word.text not in ("<;>", "|", "_")
            is_aligned = self.column_of(word) <= self.column_of(block[0])
            if fits and is_aligned and not open_brackets and self._starts_afresh(block, index):
                cuts.append(index)
        return [block[start:end] for start, end in pairwise([*cuts, len(block)]) if block]

    def tactics(self, block: Words) -> list[Words]:
        """The tactics that run one after another, be they parted by lines or by `;`."""
        return [tactic for step in self.steps(block) for tactic in _joined_by(";", step) if tactic]

    def blocks_in(self, step: Words) -> Iterator[tuple[Words, bool]]:
        """The step's outermost blocks, each with whether it lies within a line or in brackets."""
        index, brackets = 1, list[str]()
        while index < len(step):
            opener, starts_line = step[index - 1].text, self._starts_afresh(step, index)
            if opener in OPENERS:
                brackets.append(opener)
            elif opener in PAIRS[1::2]:
                del brackets[-1:]
            is_branch = (index == 1 and opener in _BULLETS) or (
                opener == "=>" and step[0].text in _CASES
            )
            has_lines = starts_line and (opener in {"by", *COMBINATORS} or step[index].text == "|")
            is_inline = bool(brackets) or not (is_branch or has_lines)
            if opener == "by" or not is_inline:
                block = self._block_at(step, index, brackets[-1:] in (["⟨"], ["["]))
                yield block, is_inline
                index += len(block)
            index += 1

    def _block_at(self, words: Words, start: int, ends_at_comma: bool) -> Words:
        """A block ends before a shallower line, or where the brackets around it close."""
        places, margin, was_open = range(start, len(words)), self.column_of(words[start]), 1
        for index, depth in zip(places, depths(words[at].text for at in places), strict=True):
            is_shallower = self.column_of(words[index]) < margin
            is_next_item = ends_at_comma and not depth and words[index].text == ","
            if is_shallower and not was_open and self._starts_afresh(words, index):
                return words[start:index]
            if depth < 0 or is_next_item:
                return words[start:index]
            was_open = depth
        return words[start:]

    def calc_steps(self, words: Words) -> list[Words]:
        starts = [
            index
            for index, word in enumerate(words)
            if not index or (word.text == "_" and word.start in self._line_starts)
        ]
        return [words[start:end] for start, end in pairwise([*starts, len(words)])]


def _joined_by(separator: str, step: Words) -> list[Words]:
    if step[0].text in _BULLETS:
        return [step]
    return split_outside_brackets(step, separator, until=_TAKE_THE_REST)


def chained(tactic: Words) -> list[Words]:
    """The tactics that `<;>` joins."""
    return _joined_by("<;>", tactic)


def breaks_off(words: Words) -> bool:
    """Whether a proof ends in the middle of a step, as a reply does when it runs out of tokens."""
    *_, left_open = depths(texts_of(words))
    return left_open > 0 or words[-1].text in _UNFINISHED | {"by"}


def arguments(words: Words) -> list[Words]:
    """A function and what it is applied to: the runs of words that no space parts."""
    cuts, before = [0], 0
    for index, (word, depth) in enumerate(zip(words, depths(texts_of(words)), strict=True)):
        if index and not before and words[index - 1].end < word.start:
            cuts.append(index)
        if not before and word.text in ("by", "fun", "show", "<|", "$"):
            break
        before = depth
    found = (words[start:end] for start, end in zip(cuts, [*cuts[1:], len(words)], strict=True))
    return [
        part[1:] if part[0].text in ("<|", "$") and part[1:] else part for part in found if part
    ]
