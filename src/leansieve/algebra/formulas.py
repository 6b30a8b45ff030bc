"""The one parser of terms. It reads claims about numbers as trees, and all else as `UNKNOWN`."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..syntax.claims.binders import binders_and_claim
from ..syntax.claims.normal_form import in_plain_notation, split_at, unbracketed
from ..text.brackets import OPENERS, depths, length_before
from ..text.lexer import Token, texts_of


class Formula(NamedTuple):
    """A name or a numeral has no parts. A quantifier's are its variable, its type and its body."""

    head: str
    parts: tuple["Formula", ...] = ()


UNKNOWN = Formula("?")
NUMBER_TYPES = ("ℕ", "ℤ", "ℚ", "ℝ")
RELATIONS = ("=", "≠", "<", "≤", ">", "≥", "∣")
_ARITIES = {
    **dict.fromkeys(("sqrt", "abs", "exp", "log", "sin", "cos", "tan", "factorial", "¬"), 1),
    **dict.fromkeys(("Even", "Odd", "Prime"), 1),
    **dict.fromkeys(("max", "min", "gcd", "lcm", "choose"), 2),
}
_POWERS = {**dict.fromkeys((*RELATIONS, "≡"), 50), "+": 65, "-": 65, "*": 70, "/": 70, "%": 70}
_POWERS["^"] = 75
_ARGUMENT = 100
MIRRORED = {"≥": "≤", ">": "<"}
_OPENING_BARS = re.compile(r"(?<![^\s(√-])\|+")
# These keep the time, and Python's stack, within bounds on any text.
_MOST_WORDS = 600
_DEEPEST = 30
_LONGEST_CHAIN = 120


def claim_of(signature: Sequence[Token]) -> Formula:
    """A theorem's or a `have`'s binders and claim, as one proposition."""
    if len(signature) > _MOST_WORDS or "Nat.sqrt" in texts_of(signature):
        return UNKNOWN
    binders, claim = binders_and_claim(signature)
    variables = {name.text for binder in binders for name in binder.names}
    formula = _proposition(in_plain_notation(claim, variables), 0)
    for binder in reversed(binders if len(binders) < _DEEPEST else []):
        bound = in_plain_notation(binder.type, variables)
        formula = _bound("∀", texts_of(binder.names), bound, formula, 0)
    return formula if len(binders) < _DEEPEST else UNKNOWN


def formula_of(words: Sequence[Token], variables: Collection[str], usual_type: str) -> Formula:
    """A proposition or a term. A quantifier's variable has the usual type unless it states one."""
    if len(words) > _MOST_WORDS or "Nat.sqrt" in texts_of(words):
        return UNKNOWN
    return _proposition(list(_typed(in_plain_notation(words, set(variables)), usual_type)), 0)


def _typed(words: Sequence[Token], usual_type: str) -> Iterator[Token]:
    """Spells out `∀ x,` and `∀ x > 0,`."""
    index = 0
    while index < len(words):
        yield (word := words[index])
        index += 1
        if word.text not in ("∀", "∃"):
            continue
        head = texts_of(words[index : index + length_before(texts_of(words[index:]), ",")])
        is_bounded = len(head) > 2 and head[1] in RELATIONS
        if is_bounded or all(name[0].isalpha() for name in head):
            bound = [*head, "→" if word.text == "∀" else "∧"] if is_bounded else []
            spelled = [*head[: 1 if is_bounded else None], ":", usual_type, ",", *bound]
            yield from (word._replace(text=text) for text in spelled)
            index += len(head) + 1


def _bound(
    sign: str, names: list[str], kind: Sequence[Token], body: Formula, depth: int
) -> Formula:
    if len(kind) != 1 or kind[0].text not in NUMBER_TYPES or len(names) > _DEEPEST:
        return Formula("→" if sign == "∀" else "∧", (_proposition(kind, depth + 1), body))
    for name in reversed(names):
        body = Formula(sign, (Formula(name), Formula(kind[0].text), body))
    return body


def _proposition(words: Sequence[Token], depth: int) -> Formula:
    words = unbracketed(words)
    if not words or depth > _DEEPEST:
        return UNKNOWN
    if words[0].text in "∀∃":
        comma = length_before(texts_of(words), ",")
        body, head = _proposition(words[comma + 1 :], depth + 1), words[1:comma]
        if head and head[0].text not in OPENERS:
            head = [Token("symbol", "(", 0), *head, Token("symbol", ")", 0)]
        binders = binders_and_claim(head)[0]
        for binder in reversed(binders):
            body = _bound(words[0].text, texts_of(binder.names), binder.type, body, depth)
        return body if binders and all(binder.names for binder in binders) else UNKNOWN
    for connective in "↔→∨∧":
        if len(parts := split_at(words, connective)) > 1:
            rest = words[len(parts[0]) + 1 :]
            return Formula(connective, tuple(_proposition(p, depth + 1) for p in (parts[0], rest)))
    if words[0].text == "¬":
        return Formula("¬", (_proposition(words[1:], depth + 1),))
    return _parsed(texts_of(words))


def printed_formula(text: str) -> Formula:
    """Reads a term or a comparison as Lean prints it, which is with spaces around each operator.

    An operand that is no arithmetic, such as `f x`, becomes a name: its own text in brackets.
    """
    text = _OPENING_BARS.sub(lambda bars: "(abs (" * len(bars[0]), text).replace("|", "))")
    return _parsed(list(_printed_words(text, 0)))


def _printed_words(text: str, depth: int) -> Iterator[str]:
    # A space inside brackets parts nothing at this level.
    pairs = zip(text, depths(text), strict=True)
    chunks = "".join("\0" if c == " " and level <= 0 else c for c, level in pairs).split("\0")
    for is_operator, run in groupby(filter(None, chunks), _POWERS.__contains__):
        first, *others = run
        if is_operator:
            yield from (first, *others)
            continue
        yield from "-" * (len(first) - len(first := first.lstrip("-")))
        operand = " ".join([first, *others])
        is_bracketed = not others and first.startswith("(") and first.endswith(")")
        if is_bracketed and depth < _DEEPEST and not re.match(r"\((if|fun|[∑∏∫∀∃]) ", first):
            yield from ("(", *_printed_words(first[1:-1], depth + 1), ")")
        else:
            yield operand if re.fullmatch(r"[\w']+|[\d.]+", operand) else f"({operand})"


def spelled(formula: Formula) -> str:
    """The formula as Lean reads it, with all its brackets."""
    head, parts = formula.head, list(map(spelled, formula.parts))
    words = [parts[0], head, *parts[1:]] if head in _POWERS else [head, *parts]
    return (
        f"(-{parts[0]})" if head == "neg" and parts else f"({' '.join(words)})" if parts else head
    )


def plain(formula: Formula) -> Formula:
    """The formula without ascriptions and casts, and with `>`, `≥` and `≠` unfolded."""
    head, parts = formula
    if head in (":", "↑") and parts:
        return plain(parts[0])
    parts = tuple(map(plain, parts))
    if head == "≠":
        return Formula("¬", (Formula("=", parts),))
    return Formula(MIRRORED[head], parts[::-1]) if head in MIRRORED else Formula(head, parts)


def _parsed(words: list[str]) -> Formula:
    pending = words[::-1]
    try:
        atom = _term(pending, 0, 0)
    except (ValueError, IndexError):
        return UNKNOWN
    return UNKNOWN if pending else atom


def _term(pending: list[str], least: int, depth: int) -> Formula:
    """Takes words from the end of `pending`, with the operators that bind at least as `least`."""
    left = _operand(pending, depth + 1)
    for _ in range(_LONGEST_CHAIN):
        if pending[-2:] == ["¹", "⁻"]:
            del pending[-2:]
            left = Formula("/", (Formula("1"), left))
        elif pending and _POWERS.get(pending[-1], -1) >= least:
            sign = pending.pop()
            left = Formula(sign, (left, _term(pending, _POWERS[sign] + (sign != "^"), depth + 1)))
            if sign == "≡":
                left = _congruence(left, pending, depth)
        else:
            return left
    raise ValueError


def _congruence(sides: Formula, pending: list[str], depth: int) -> Formula:
    _expect(pending, "[")
    kind = Formula({"MOD": "ℕ", "ZMOD": "ℤ"}.get(pending.pop(), "?"))
    modulus = _term(pending, 0, depth + 1)
    _expect(pending, "]")
    rests = (Formula(":", (Formula("%", (side, modulus)), kind)) for side in sides.parts)
    return Formula("=", tuple(rests))


def _operand(pending: list[str], depth: int) -> Formula:
    word = pending.pop()
    if depth > _DEEPEST:
        raise ValueError
    if word == "(":
        inner = _term(pending, 0, depth)
        if pending[-1] == ":":
            pending.pop()
            inner = Formula(":", (inner, Formula(pending.pop())))
        _expect(pending, ")")
        return inner
    if word == "-":
        return Formula("neg", (_term(pending, _POWERS["^"], depth),))
    if word == "↑" or word in _ARITIES:
        count = _ARITIES.get(word, 1)
        return Formula(word, tuple(_term(pending, _ARGUMENT, depth) for _ in range(count)))
    if not (word[0].isalnum() or word[0] == "("):
        raise ValueError
    return Formula(word)


def _expect(pending: list[str], word: str) -> None:
    if pending.pop() != word:
        raise ValueError
