"""Each line of a file: its words, its place among the blocks, and what it is to prove.

All of it is guessed from tokens and indents. It feeds a learned model, and decides nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..text.brackets import length_before
from ..text.header import without_header
from ..text.lexer import code_tokens, texts_of
from ..text.lines import lines_of
from ..text.standard_names import standard_names

Words = tuple[str, ...]
Zone = Literal["statement", "plain", "chained", "guarded"]

_COMMANDS = frozenset({"theorem", "lemma", "example", "def", "abbrev", "instance"})
_BINDERS = _COMMANDS | {"have", "let", "set", "suffices", "by_cases", "obtain", "fun", "by"}
_BEFORE_TACTIC = frozenset({"by", "<;>", ";"})
_LEADS = _BEFORE_TACTIC | {"·", "(", "{", "|", "try", "first", "repeat", "all_goals", "any_goals"}
_GUARDS = frozenset({"try", "first"})
_MAX_CLAIM = 150
_MAX_WORDS = 200
"""A line with more than this is a runaway, which its start already shows."""


@dataclass(frozen=True)
class LineRole:
    line: int
    words: Words
    local: tuple[bool, ...]
    """Whether each word starts with a name that the file itself binds."""
    zone: Zone
    """A guarded line, under `try` or `first`, cannot fail."""
    tactic: str
    """The line's last one, or empty."""
    parent: str
    previous: str
    """The tactic before it in its block."""
    ending: Literal["file", "chain", "closes", "opens", "same"]
    depth: int
    goal: Words
    """As its block's opener states it."""
    moves: int
    """How many tactics may have changed that goal since."""
    facts: dict[str, Words]
    """The bound names that it uses and that are in scope, with their types where stated."""


@dataclass
class _Block:
    indent: int
    tactic: str = ""
    goal: Words = ()
    guarded: bool = False
    moves: int = 0
    previous: str = ""
    facts: dict[str, Words] = field(default_factory=dict)


def line_roles(source: str) -> Iterator[LineRole]:
    source = without_header(source.replace("\r\n", "\n"))
    tokens = list(code_tokens(source))
    texts = texts_of(tokens)
    bound = standard_names(source, tokens).keys()
    lines = [
        (number, column + 1, span[:_MAX_WORDS]) for number, column, span in lines_of(source, tokens)
    ]
    blocks, in_proof = [_Block(0)], False
    goals: dict[int, Words] = {}
    for place, (number, indent, span) in enumerate(lines):
        words = tuple(texts[span.start : span.stop])
        if words[0] in _COMMANDS:
            blocks, in_proof = blocks[:1], False
        while len(blocks) > 1 and blocks[-1].indent >= indent:
            blocks.pop()
        block = blocks[-1]
        local = tuple(
            tokens[index].kind == "name" and (len(head) == 1 or head in bound)
            for index in span
            for head in [texts[index].partition(".")[0]]
        )
        names = [
            word.partition(".")[0] for word, is_local in zip(words, local, strict=True) if is_local
        ]
        facts = {name: b.facts[name] for b in blocks[-20:] for name in names if name in b.facts}
        stated = dict(_claims(texts, span, goals))
        goal = next((goals[index] for index in reversed(span) if index in goals), None)
        tactic = _last_tactic(words, local, in_proof)
        guarded = block.guarded or not _GUARDS.isdisjoint(words[:3])
        chained = "<;>" in texts[max(span.start - 1, 0) : span.start + 1]
        following = lines[place + 1] if place + 1 < len(lines) else None
        yield LineRole(
            number, words, local,
            "statement" if not (in_proof or tactic) else "guarded" if guarded
            else "chained" if chained else "plain",
            tactic, block.tactic, block.previous,
            "file" if following is None
            else "chain" if "<;>" in (words[-1], texts[following[2].start])
            else "closes" if following[1] < indent
            else "opens" if following[1] > indent else "same",
            len(blocks), goal or block.goal, 0 if goal else block.moves, facts,
        )  # fmt: skip
        inner = _Block(indent, tactic, goal or block.goal, guarded, 0 if goal else block.moves + 1)
        home = inner if words[0] in ("·", "|", "case", "next") else block
        home.facts |= {name: () for name in names if name not in facts} | stated
        if in_proof:
            block.moves += goal is None
            block.previous = inner.previous = tactic or block.previous
            blocks.append(inner)
        else:
            # A signature's indents say nothing about the proof's.
            block.goal, block.moves, block.previous = goal or (), 0, ""
            in_proof = "by" in words or goal is not None


def _claims(
    texts: Sequence[str], span: range, goals: dict[int, Words]
) -> Iterator[tuple[str, Words]]:
    """Names with their types. A type that ends in `:=` joins `goals`, under that token."""
    for index in span:
        if texts[index] == ":=":
            goals.setdefault(index, tuple(texts[span.start : index]))
        if texts[index] != ":":
            continue
        rest = texts[index + 1 : min(len(texts) - 1, index + _MAX_CLAIM)]
        end = index + 1 + length_before(rest, ":=", "()[]{}⟨⟩")
        claim = tuple(texts[index + 1 : end])
        if end < len(texts) and texts[end] == ":=":
            goals.setdefault(end, claim)
        for name in reversed(texts[span.start : index]):
            if name in _BINDERS or not name[0].isalpha():
                break
            yield name, claim


def _last_tactic(words: Words, local: Sequence[bool], in_proof: bool) -> str:
    found, leading = "", in_proof
    for index, word in enumerate(words):
        starts = leading or (index > 0 and words[index - 1] in _BEFORE_TACTIC)
        if starts and word[0].isalpha() and not local[index] and word != "by":
            found = word
        leading = starts and word in _LEADS
    return found
