"""Splits Lean source into tokens. It never fails, and only white space lies between the tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

_LETTER = "A-Za-z_α-κμ-ωΑ-ΟΡΤ-Ωϊ-ϻἀ-῾℀-⅏𝒜-𝖟"
_PART = f"(?:[{_LETTER}][{_LETTER}0-9'!?₀-₉ₐ-ₜᵢ-ᵪⱼ]*|«[^»«\\n]*»)"
_TOKEN = re.compile(
    rf"""\s*+(?:(?P<comment>--[^\n]*|/-)
    |(?P<string>r(?P<hashes>\#*)"(?s:.*?)(?:"(?P=hashes)|\Z)|"(?:[^"\\]|\\(?s:.))*+"?
        |'(?:[^'\\\n]|\\[^\n][0-9a-fA-F]{{0,4}})')
    |(?P<name>\#?{_PART}(?:\.{_PART})*)
    |(?P<number>0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+(?:\.[0-9]+)?)
    |(?P<symbol><;>|<->|:=|=>|->|<-|<=|>=|!=|==|\+\+|::|&&|\|\||/\\|\\/|\|>|<\||\.\.|(?s:.)))""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/-|-/")


class Token(NamedTuple):
    kind: str
    """One of comment, string, name, number, symbol."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def head(self) -> str:
        """The name that `h.symm` starts with."""
        return self.text.partition(".")[0]


Words = Sequence[Token]


def tokens(source: str) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.match(source, position):
        kind = match.lastgroup or "symbol"
        start, position = match.span(kind)
        if kind == "comment" and match[kind] == "/-":
            position = _comment_end(source, position)
        yield Token(kind, source[start:position], start)


def _comment_end(source: str, position: int) -> int:
    """Block comments nest. The `-` of a docstring's `/--` cannot begin its `-/`."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(source, position + source.startswith("-", position)):
        depth += 1 if mark.group() == "/-" else -1
        if depth == 0:
            return mark.end()
    return len(source)


def code_tokens(source: str) -> Iterator[Token]:
    return (token for token in tokens(source) if token.kind != "comment")


def texts_of(words: Iterable[Token]) -> list[str]:
    return [word.text for word in words]


class Change(NamedTuple):
    start: int
    end: int
    new: str


def applied(source: str, changes: Iterable[Change]) -> str:
    parts, position = [], 0
    for start, end, new in sorted(changes):
        parts += [source[position:start], new]
        position = end
    return "".join(parts) + source[position:]


def blank(text: str) -> str:
    """Spaces in place of `text`, so that what follows keeps its line and column."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def without_comments(source: str) -> str:
    """Comments blanked out. One that never closes stays: it is why the file fails."""
    last = max(source.rfind("--"), source.rfind("/-"))
    return applied(source, (
        Change(start, start + len(text), blank(text))
        for kind, text, start in takewhile(lambda token: token.start <= last, tokens(source))
        if kind == "comment" and (text[0] == "-" or text.endswith("-/"))
    ))  # fmt: skip
