"""Rewrites what older Leans and Mathlibs accepted. Each rewrite is a list of text changes."""

from collections.abc import Iterator

from ...text.brackets import depths
from ...text.lexer import Change, applied, code_tokens, texts_of
from .declarations import theorems


def big_operators(source: str) -> Iterator[Change]:
    """`∑ x in s` to `∑ x ∈ s`: Mathlib dropped the first, and Lean 4.9's already has the second."""
    if "∑" not in source and "∏" not in source:
        return
    words = list(code_tokens(source))
    open_binders: list[int] = []
    for word, depth in zip(words, depths(texts_of(words)), strict=True):
        if word.text in ("∑", "∏"):
            open_binders.append(depth)
        elif open_binders and depth <= open_binders[-1] and word.text in ("in", "∈", ","):
            open_binders.pop()
            if word.text == "in":
                yield Change(word.start, word.end, "∈")


def migrate_syntax(source: str) -> str:
    return applied(source, big_operators(source))


def margins(source: str) -> Iterator[Change]:
    """Indents each proof whose tactics stand at the left margin, where commands now start."""
    for theorem in theorems(source):
        words = theorem.proof
        if len(words) < 3 or words[1].text != "by" or source[words[2].start - 1] != "\n":
            continue
        line_starts = {source.rfind("\n", 0, word.start) + 1 for word in words[2:]}
        yield from (Change(start, start, "  ") for start in line_starts)
