"""One spelling of a claim, wherever its binders stand and however its notation is written."""

from collections.abc import Iterator

from ...text.brackets import (
    OPENERS,
    PAIRS,
    closing_index,
    depths,
    length_before,
    split_outside_brackets,
)
from ...text.lexer import Token, Words, texts_of
from .binders import LOCAL_DEFINITIONS, binders_and_claim
from .notation import SYNONYMS

_REACH_RIGHT = LOCAL_DEFINITIONS | {"∀", "∃", "fun", "if", "match"}
"""What follows one of these belongs to it, up to the closing bracket."""
_LOOSER_THAN = {"↔": (), "→": ("↔",), "∨": ("↔", "→"), "∧": ("↔", "→", "∨")}
_AS_FUNCTIONS = {"⌊": "floor", "⌈": "ceil", "norm": "abs", "rexp": "exp", "cexp": "exp"}
_CONDITIONS = frozenset({*"=≠<≤>≥∈∉⊆⊂∣", "<=", ">=", "!="})
_UNSPOKEN = frozenset("⌋⌉₊")
_MOST_PARTS = 200
"""Beyond this, a claim is left in one piece, so that the time stays in proportion to its length."""


def hypotheses_and_conclusion(signature: Words, variables: set[str]) -> list[Words]:
    """Each variable's type and each hypothesis, with conjunctions split, and then the conclusion."""
    if texts_of(signature[:2]) == [".", "{"]:  # Universe parameters.
        signature = signature[closing_index(signature, 1) + 1 :]
    binders, claim = binders_and_claim(in_plain_notation(signature, variables))
    given = [binder.type for binder in binders for _ in range(len(binder.names) or 1)]
    while len(given) < _MOST_PARTS and (claim := unbracketed(claim)):
        if claim[0].text == "∀":
            comma = length_before(texts_of(claim), ",")
            given, claim = [*given, *_quantified(claim[1:comma])], claim[comma + 1 :]
        elif len(parts := split_at(claim, "→")) > 1:
            given, claim = [*given, *parts[:-1]], parts[-1]
        else:
            break
    return [*_conjuncts(given), claim]


def _quantified(words: Words) -> list[Words]:
    """The types in `∀ x y : ℝ,` or `∀ (x : ℝ) (n : ℕ),`."""
    names = next((index for index, word in enumerate(words) if word.kind != "name"), len(words))
    if texts_of(words[names : names + 1]) == [":"]:
        return [words[names + 1 :]] * names
    binders, _ = binders_and_claim(words)
    return [binder.type for binder in binders for _ in range(len(binder.names) or 1)]


def with_conditions_apart(words: Words) -> Iterator[Token]:
    """Spells `∀ x > 0,` and `∀ (x) (_ : x > 0),` as `∀ x, x > 0 →`, and likewise for `∃`."""
    index = 0
    while index < len(words):
        yield (word := words[index])
        index += 1
        following = words[index : index + _MOST_PARTS] if word.text in ("∀", "∃") else ()
        if (comma := length_before(texts_of(following), ",")) < len(following):
            bound, conditions = _bound_and_conditions(following[:comma])
            yield from (*bound, following[comma])
            for condition in conditions:
                yield from (*condition, Token("symbol", "→" if word.text == "∀" else "∧", -2))
            index += comma + 1


def _bound_and_conditions(head: Words) -> tuple[list[Token], list[Words]]:
    bound: list[Token] = []
    conditions: list[Words] = []
    index = 0
    while index < len(head):
        if head[index].text in _CONDITIONS:
            return bound, [[name, *head[index:]] for name in bound]
        if head[index].text == ":":
            return [*bound, *head[index:]], conditions
        end = closing_index(head, index) if head[index].text in OPENERS else index
        binder, texts = head[index : end + 1], texts_of(head[index : end + 1])
        if ":" not in texts:
            bound += [word for word in binder if word.text not in "()"]
        elif _CONDITIONS & set(texts):
            conditions.append(binder[texts.index(":") + 1 : -1])
        else:
            bound += binder
        index = end + 1
    return bound, conditions


def _conjuncts(hypotheses: list[Words]) -> list[Words]:
    done: list[Words] = []
    pending = hypotheses[::-1]
    while pending and len(done) + len(pending) < _MOST_PARTS:
        parts = split_at(unbracketed(pending.pop()), "∧")
        if len(parts) > 1:
            pending += parts[::-1]
        else:
            done += parts
    return done + pending[::-1]


def unbracketed(words: Words) -> Words:
    opened = next((index for index, word in enumerate(words) if word.text != "("), 0)
    closed = next((index for index, word in enumerate(reversed(words)) if word.text != ")"), 0)
    around = min([opened, closed, *list(depths(texts_of(words)))[opened : len(words) - closed]])
    return words[around : len(words) - around] if around > 0 else words


def split_at(words: Words, connective: str) -> list[Words]:
    """Splits a claim at the connective, if that is its outermost one."""
    if split_outside_brackets(words, *_LOOSER_THAN[connective], until=_REACH_RIGHT)[1:]:
        return [words]
    return split_outside_brackets(words, connective, until=_REACH_RIGHT)


def in_plain_notation(words: Words, variables: set[str]) -> list[Token]:
    """Functions by name and before their argument: `7!` is `factorial 7`, and `|x|` is `abs (x)`."""
    plain: list[Token] = []
    opened: list[int] = []
    before: dict[int, list[Token]] = {}
    operand = 0
    for word, is_postfix in _spelled_out(list(_with_bars_apart(words)), variables):
        if is_postfix and plain:
            before.setdefault(operand, []).insert(0, word)
            continue
        operand = opened.pop() if word.text in PAIRS[1::2] and opened else len(plain)
        opened += [len(plain)] if word.text in OPENERS else []
        plain.append(word)
    return [word for place, last in enumerate(plain) for word in (*before.get(place, ()), last)]


def _with_bars_apart(words: Words) -> Iterator[Token]:
    """The lexer takes the end of `|x|>0` for the operator `|>`."""
    for word in words:
        parts = list(word.text) if word.text in ("||", "|>", "<|") else [word.text]
        yield from (Token(word.kind, part, word.start + n) for n, part in enumerate(parts))


def _spelled_out(words: Words, variables: set[str]) -> Iterator[tuple[Token, bool]]:
    """Each word, and whether it is a function of what stands before it."""
    bars, closed = 0, -1
    for index, word in enumerate(words):
        previous = words[index - 1] if index else word
        ends_operand = previous.kind != "symbol" or previous.text in ")]}⟩⌋⌉!₊¹"
        follows_operand = previous.end == word.start and (ends_operand or closed == index - 1)
        if word.text in ("|", "‖", "∥"):
            touches_next = index + 1 < len(words) and words[index + 1].start == word.end
            if bars and follows_operand:
                bars, closed = bars - 1, index
                yield word._replace(text=")"), False
            elif touches_next and not follows_operand:
                bars += 1
                yield from ((_named("abs", word), False), (word._replace(text="("), False))
            else:
                yield word, False
        elif word.text == "!":
            yield _named("factorial", word), True
        elif word.kind == "name":
            name = word.text.rstrip("!")
            head, *fields = name.split(".")
            if previous.text == "." and previous.end == word.start:
                yield from ((_named(field, word), True) for field in (head, *fields))
            elif head in variables:
                yield word._replace(text=head), False
                yield from ((_named(field, word), True) for field in fields)
            else:
                yield _named(name.rpartition(".")[2], word), False
            yield from [(_named("factorial", word), True)] * (len(word.text) - len(name))
        elif word.text in _AS_FUNCTIONS:
            yield _named(word.text, word), False
        elif word.text not in _UNSPOKEN and not _joins_field(words, index):
            yield word._replace(text=SYNONYMS.get(word.text, word.text)), False


def _named(name: str, word: Token) -> Token:
    text = _AS_FUNCTIONS.get(name) or SYNONYMS.get(name, name)
    return Token("name" if text not in "∀∃∈¬" else "symbol", text, word.start)


def _joins_field(words: Words, index: int) -> bool:
    following = words[index + 1 : index + 2]
    return words[index].text == "." and any(word.kind == "name" for word in following)
