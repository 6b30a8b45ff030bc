"""Where tokens stand: their lines and columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .lexer import Token


class Line(NamedTuple):
    number: int
    column: int
    span: range
    """Which of the tokens stand on it."""


def column_of(source: str, offset: int) -> int:
    return offset - source.rfind("\n", 0, offset) - 1


def line_start(source: str, number: int) -> int:
    """The offset of a line, counted from 1 as in Lean's messages."""
    return sum(len(line) + 1 for line in source.split("\n")[: number - 1])


def lines_of(source: str, words: Sequence[Token]) -> Iterator[Line]:
    starts = [
        index
        for index, word in enumerate(words)
        if not index or source.find("\n", words[index - 1].end, word.start) >= 0
    ]
    number, counted = 1, 0
    for start, stop in zip(starts, [*starts[1:], len(words)], strict=False):
        offset = words[start].start
        number, counted = number + source.count("\n", counted, offset), offset
        yield Line(number, column_of(source, offset), range(start, stop))
