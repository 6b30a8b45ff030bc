"""Splits a Lean file into its commands, from its tokens alone."""

from functools import lru_cache
from typing import NamedTuple

from ...text.brackets import closing_index
from ...text.header import imports_end
from ...text.lexer import Token, code_tokens, texts_of

THEOREM_WORDS = frozenset({"theorem", "lemma", "example"})
DEFINITION_WORDS = frozenset({"def", "abbrev", "instance", "opaque"})
MODIFIERS = frozenset({
    "private", "protected", "public", "noncomputable", "nonrec", "partial", "unsafe", "local",
    "scoped",
})  # fmt: skip
_ANYWHERE = THEOREM_WORDS | DEFINITION_WORDS | {
    *("structure", "inductive", "namespace", "section", "end", "variable", "axiom", "macro"),
    *("noncomputable", "private", "protected", "public", "partial", "notation", "mutual"),
    *("#check", "#eval", "#print", "#exit"),
}  # fmt: skip
_AT_MARGIN = MODIFIERS | {
    *("open", "set_option", "class", "attribute", "@", "universe", "include", "omit", "export"),
    *("infix", "infixl", "infixr", "prefix", "postfix", "notation3", "syntax", "macro_rules"),
}
"""Further in, these can be part of a proof."""


class Command(NamedTuple):
    words: tuple[Token, ...]
    keyword_index: int
    """After its attributes and modifiers."""

    @property
    def keyword(self) -> str:
        return self.words[self.keyword_index].text

    @property
    def texts(self) -> list[str]:
        return texts_of(self.words)


@lru_cache(maxsize=8)  # One row is asked about several times in a row.
def commands(source: str) -> list[Command]:
    """All but the imports."""
    after = imports_end(source)
    words = [word for word in code_tokens(source) if word.start >= after]
    found, start = [], 0
    while start < len(words):
        keyword = _after_modifiers(words, start)
        end = keyword + 1
        while end < len(words) and not _starts_command(source, words, end):
            end += 1
        found.append(Command(tuple(words[start:end]), keyword - start))
        start = end
    return found


def _after_modifiers(words: list[Token], index: int) -> int:
    while index + 1 < len(words):
        if words[index].text in MODIFIERS:
            index += 1
        elif texts_of(words[index : index + 2]) == ["@", "["]:
            index += 2 + closing_index(words[index + 1 : index + 200], 0)
        else:
            break
    return min(index, len(words) - 1)


def _starts_command(source: str, words: list[Token], index: int) -> bool:
    _, text, start = words[index]
    if text in _ANYWHERE:
        before = words[index - 1].text
        return text != "instance" or before not in ("[", ",", "-", "deriving", "local", "scoped")
    return text in _AT_MARGIN and source[start - 1] == "\n"
