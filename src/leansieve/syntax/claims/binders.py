"""The names that a statement or a proof binds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...text.brackets import OPENERS, closing_index
from ...text.lexer import Change, Token, applied, code_tokens, texts_of

LOCAL_DEFINITIONS = frozenset({"let", "have", "letI", "haveI"})
_BINDING_WORDS = LOCAL_DEFINITIONS | {"∀", "∃", "fun", "λ", "∑", "∏", "∫", "⋃", "⋂", "forall"}


class Binder(NamedTuple):
    """As `(a b : ℝ)`. An instance, such as `[Fintype α]`, has no names."""

    names: Sequence[Token]
    type: Sequence[Token]
    end: int


def binders_and_claim(signature: Sequence[Token]) -> tuple[list[Binder], Sequence[Token]]:
    """Without a colon outside brackets, the whole signature is taken for the claim."""
    binders, index = [], 0
    while index < len(signature) and signature[index].text != ":":
        if signature[index].text in OPENERS:
            start, index = index + 1, closing_index(signature, index)
            inside = signature[start:index]
            colon = next((place for place, word in enumerate(inside) if word.text == ":"), -1)
            binders.append(
                Binder(inside[: max(colon, 0)], inside[colon + 1 :], signature[index].end)
            )
        index += 1
    return binders, signature[index + 1 :] if index < len(signature) else signature


def renamed(source: str, names: Mapping[str, str]) -> str:
    """Replaces names, also before a dot as in `h.symm`. Comments, strings and fields stay."""
    return applied(source, (
        Change(word.start, word.start + len(word.head), names[word.head])
        for word in code_tokens(source)
        if word.kind == "name" and word.head in names and source[word.start - 1 : word.start] != "."
    ))  # fmt: skip


def bound_names(words: Sequence[Token]) -> list[str]:
    """Names that binders and quantifiers introduce, in order of first appearance."""
    found: dict[str, None] = {}
    texts = texts_of(words)
    for index, text in enumerate(texts):
        if text not in _BINDING_WORDS and text not in OPENERS:
            continue
        end = index + 1
        if text in OPENERS:
            while end < len(words) and words[end].kind == "name":
                end += 1
            follows = texts[end] if end < len(words) else ""
            if follows != ":" and (text, follows) != ("{", "|"):
                continue
        else:
            while end < len(words) and (words[end].kind == "name" or texts[end] in ("'", "!")):
                if texts[end] in ("in", "by"):
                    break
                end += 1
        found |= dict.fromkeys(name for name in texts[index + 1 : end] if name.strip("_'!"))
    return [name for name in found if "." not in name]
