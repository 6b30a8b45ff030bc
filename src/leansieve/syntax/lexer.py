"""Splits Lean source into tokens. It never fails, and the tokens join back to the source."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LETTER = "A-Za-z_α-κμ-ωΑ-ΟΡΤ-Ωϊ-ϻἀ-῾℀-⅏𝒜-𝖟"
_PART = f"(?:[{_LETTER}][{_LETTER}0-9'!?₀-₉ₐ-ₜᵢ-ᵪⱼ]*|«[^»«\\n]*»)"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<comment>--[^\n]*|/-)
    |(?P<string>r(?P<hashes>\#*)"(?s:.*?)(?:"(?P=hashes)|\Z)|"(?:[^"\\]|\\(?s:.))*+"?
        |'(?:[^'\\\n]|\\[^\n][0-9a-fA-F]{{0,4}})')
    |(?P<name>\#?{_PART}(?:\.{_PART})*)
    |(?P<number>0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+(?:\.[0-9]+)?)
    |(?P<symbol><;>|<->|:=|=>|->|<-|<=|>=|!=|==|\+\+|::|&&|\|\||/\\|\\/|\|>|<\||\.\.|(?s:.))""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/-|-/")


class Token(NamedTuple):
    kind: str
    """One of space, comment, string, name, number, symbol."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens(source: str) -> Iterator[Token]:
    position = 0
    while match := _TOKEN.match(source, position):
        end = _comment_end(source, match.end()) if match.group() == "/-" else match.end()
        yield Token(match.lastgroup or "symbol", source[position:end], position)
        position = end


def _comment_end(source: str, position: int) -> int:
    """Block comments nest. The `-` of a docstring's `/--` cannot begin its `-/`."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(source, position + source.startswith("-", position)):
        depth += 1 if mark.group() == "/-" else -1
        if depth == 0:
            return mark.end()
    return len(source)


def code_tokens(source: str) -> Iterator[Token]:
    return (token for token in tokens(source) if token.kind not in ("space", "comment"))


def blank(text: str) -> str:
    """Spaces in place of `text`, so that what follows keeps its line and column."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def without_comments(source: str) -> str:
    """Comments blanked out. One that never closes stays: it is why the file fails."""
    if "--" not in source and "/-" not in source:
        return source
    return "".join(
        blank(text) if kind == "comment" and (text[0] == "-" or text.endswith("-/")) else text
        for kind, text, _ in tokens(source)
    )


def imports_end(source: str) -> int:
    """Where the file's imports end, as an offset."""
    end, wants_module = 0, False
    for token in code_tokens(source):
        if wants_module:
            if token.kind != "name":
                break
            if token.text != "all":
                end, wants_module = token.end, False
        elif token.text == "import":
            wants_module = True
        elif token.text in ("module", "prelude"):
            end = token.end
        elif token.text not in ("public", "meta"):
            break
    return end


def header_end(source: str) -> int:
    """Where the imports and the `open` and `set_option` lines after them end."""
    end = imports_end(source)
    position = end
    for line in without_comments(source[end:]).split("\n"):
        words = line.split()
        position += len(line) + 1
        if words and (words[0] not in ("open", "set_option") or {"in", ":="} & set(words)):
            break
        if words:
            end = min(position, len(source))
    return end


def bare_code(source: str) -> str:
    """The file without header and comments, its spacing collapsed."""
    return " ".join(without_comments(source[header_end(source) :]).split())
