"""Matches brackets. `pairs` names those that count, each opener before its closer."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from .lexer import Token, texts_of

PAIRS = "()[]{}⟨⟩⦃⦄"
OPENERS = frozenset(PAIRS[::2])


def depths(texts: Iterable[str], pairs: str = PAIRS) -> Iterator[int]:
    """How many brackets are open after each word."""
    changes = dict.fromkeys(pairs[::2], 1) | dict.fromkeys(pairs[1::2], -1)
    return accumulate(changes.get(text, 0) for text in texts)


def length_before(texts: Sequence[str], stop: str | None = None, pairs: str = PAIRS) -> int:
    """How many words come before `stop` outside brackets, or before a bracket closes around them."""
    for index, depth in enumerate(depths(texts, pairs)):
        if depth < 0 or (depth == 0 and texts[index] == stop):
            return index
    return len(texts)


def closing_index(words: Sequence[Token], opening: int) -> int:
    """Where the bracket at `opening` closes; the last place if it never does."""
    return min(opening + 1 + length_before(texts_of(words[opening + 1 :])), len(words) - 1)


def split_outside_brackets(words: Sequence[Token], *separators: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for word, depth in zip(words, depths(texts_of(words)), strict=True):
        if word.text in separators and depth == 0:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def items_in(words: Sequence[Token], opening: int) -> list[list[Token]]:
    """What the commas separate in the bracket at `opening`."""
    inside = words[opening + 1 : closing_index(words, opening)]
    return [item for item in split_outside_brackets(inside, ",") if item]


def split_at_last(term: str, operators: str) -> tuple[str, str, str] | None:
    """At the last operator outside brackets, in a term as Lean prints it: with spaces around."""
    for place, depth in reversed(list(enumerate(depths(term, "()[]")))):
        if not depth and term[place] in operators and term[place - 1 : place + 2 : 2] == "  ":
            return term[: place - 1], term[place], term[place + 2 :]
    return None
