"""Matches brackets. `pairs` names those that count, each opener before its closer."""

from collections.abc import Container, Iterable, Iterator
from itertools import accumulate, pairwise, tee

from .lexer import Words, texts_of

PAIRS = "()[]{}⟨⟩⦃⦄"
OPENERS = frozenset(PAIRS[::2])


def depths(texts: Iterable[str], pairs: str = PAIRS) -> Iterator[int]:
    """How many brackets are open after each word."""
    changes = dict.fromkeys(pairs[::2], 1) | dict.fromkeys(pairs[1::2], -1)
    return accumulate(changes.get(text, 0) for text in texts)


def length_before(texts: Iterable[str], stop: str | None = None, pairs: str = PAIRS) -> int:
    """How many words come before `stop` outside brackets, or before a bracket closes around them."""
    length, (texts, again) = 0, tee(texts)
    for text, depth in zip(texts, depths(again, pairs), strict=True):
        if depth < 0 or (depth == 0 and text == stop):
            break
        length += 1
    return length


def closing_index(words: Words, opening: int) -> int:
    """Where the bracket at `opening` closes; the last place if it never does."""
    return min(
        opening + 1 + length_before(words[at].text for at in range(opening + 1, len(words))),
        len(words) - 1,
    )


def split_outside_brackets(
    words: Words, *separators: str, until: Container[str] = ()
) -> list[Words]:
    """All that follows a word of `until` belongs to that word, and is not split."""
    cuts = [-1]
    for index, (word, depth) in enumerate(zip(words, depths(texts_of(words)), strict=True)):
        if depth == 0 and word.text in until:
            break
        if depth == 0 and word.text in separators:
            cuts.append(index)
    return [words[cut + 1 : end] for cut, end in pairwise([*cuts, len(words)])]


def split_once(words: Words, *separators: str) -> tuple[Words, Words | None]:
    """The words before the first separator, and those after it if there is one."""
    first, *others = split_outside_brackets(words, *separators)
    return first, words[len(first) + 1 :] if others else None


def items_in(words: Words, opening: int) -> list[Words]:
    """What the commas separate in the bracket at `opening`."""
    inside = words[opening + 1 : closing_index(words, opening)]
    return [item for item in split_outside_brackets(inside, ",") if item]
