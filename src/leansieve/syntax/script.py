"""Takes a block of tactics apart as Lean's parser would: by indents, `;` and `<;>`."""

from ..text.brackets import depths
from ..text.lexer import Token, Words, texts_of
from ..text.lines import lines_of
from .layout import UNFINISHED

_TAKE_THE_REST = frozenset({
    *("by", "·", "=>", "calc", "first", "try", "repeat", "repeat'", "all_goals", "any_goals"),
})  # fmt: skip
"""What follows one of these in its tactic is a block of its own."""


class Script:
    def __init__(self, source: str, words: Words) -> None:
        self._lines: dict[int, int] = {}
        self._columns: dict[int, int] = {}
        self._line_starts: set[int] = set()
        for number, column, span in lines_of(source, words):
            first = words[span.start].start
            self._line_starts.add(first)
            for word in words[span.start : span.stop]:
                self._lines[word.start] = number
                self._columns[word.start] = column + word.start - first

    def line_of(self, word: Token) -> int:
        return self._lines[word.start]

    def lines(self, block: Words) -> list[Words]:
        """Each line that starts a step, with the lines that continue it."""
        open_before = [0, *depths(texts_of(block))]
        cuts = [
            index
            for index in range(len(block))
            if not index or (not open_before[index] and self._starts_step(block, index))
        ]
        return [block[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=False)]

    def steps(self, block: Words) -> list[Words]:
        """The tactics that run one after another."""
        cuts, has_inner_block = [0], False
        line_starts = {line[0] for line in self.lines(block)[1:]}
        for index, (word, depth) in enumerate(zip(block, depths(texts_of(block)), strict=True)):
            if word in line_starts:
                cuts, has_inner_block = [*cuts, index], False
            elif word.text == ";" and not depth and not has_inner_block:
                cuts.append(index + 1)
            has_inner_block |= not depth and _takes_the_rest(block, index, cuts[-1])
        found = (block[start:end] for start, end in zip(cuts, [*cuts[1:], len(block)], strict=True))
        bare = (step[:-1] if step and step[-1].text == ";" else step for step in found)
        return [step for step in bare if step]

    def _starts_step(self, block: Words, index: int) -> bool:
        word = block[index]
        return (
            word.start in self._line_starts
            and self._columns[word.start] <= self._columns[block[0].start]
            and word.text not in ("<;>", "|", "_")
            and block[index - 1].text not in UNFINISHED
        )

    def calc_steps(self, words: Words) -> list[Words]:
        starts = [
            index
            for index, word in enumerate(words)
            if not index or (word.text == "_" and word.start in self._line_starts)
        ]
        return [words[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]


def _takes_the_rest(words: Words, index: int, start: int) -> bool:
    return words[index].text in _TAKE_THE_REST or (index == start and words[index].text == ".")


def breaks_off(words: Words) -> bool:
    """As a prover's reply does when it runs out of tokens."""
    *_, left_open = depths(texts_of(words))
    return left_open > 0 or words[-1].text in UNFINISHED | {"by"}


def chained(step: Words) -> list[Words]:
    """The tactics that `<;>` joins."""
    cuts = [-1]
    for index, (word, depth) in enumerate(zip(step, depths(texts_of(step)), strict=True)):
        if not depth and _takes_the_rest(step, index, cuts[-1] + 1):
            break
        if not depth and word.text == "<;>":
            cuts.append(index)
    return [step[cut + 1 : end] for cut, end in zip(cuts, [*cuts[1:], len(step)], strict=True)]


def split_once(words: Words, *stops: str) -> tuple[Words, Words | None]:
    """Around the first of the `stops` that is outside brackets, if there is one."""
    for index, (word, depth) in enumerate(zip(words, depths(texts_of(words)), strict=True)):
        if not depth and word.text in stops:
            return words[:index], words[index + 1 :]
    return words, None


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
