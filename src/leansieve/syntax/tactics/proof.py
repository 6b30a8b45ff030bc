"""A file's last proof, as a tree of steps that can be edited."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import Self

from ...text.brackets import split_once, split_outside_brackets
from ...text.lexer import Token, Words, code_tokens, without_comments
from ..claims.binders import bound_names
from ..files.declarations import Declaration, theorems
from .layout import COMBINATORS, Layout

_DEEPEST = 60
"""A block is read again for each one around it, so this bounds the time on any text."""
_MARKER = re.compile(r" *(?:[·.] +)*")
_INTRODUCING = re.compile(
    r"\b(?:intro|intros|rintro|funext|ext|with) +(.*)|\b(?:obtain|have|let|set|by_cases) +(.*?):"
    r"|\| *\S+ +(.*?)=>|\bfun +(.*?)(?:=>|↦)"
)


@dataclass(frozen=True)
class Step:
    """A tactic with the lines that continue it. The offsets are into the file."""

    words: Words
    column: int
    block_start: int
    block_end: int
    following: int | None
    """Where the next step of its block starts."""
    is_inline: bool
    """Whether its block lies within a line or in brackets, as in `exact f (by simp)`."""

    @property
    def start(self) -> int:
        return self.words[0].start

    @property
    def end(self) -> int:
        return self.words[-1].end

    @property
    def links(self) -> list[Words]:
        """The tactics that `<;>` or `;` join into this step."""
        return list(filter(None, split_outside_brackets(self.words, "<;>", ";")))

    @property
    def have(self) -> tuple[Words, Words] | None:
        """The signature and the tactics of a step `have h : claim := by …`."""
        signature, proof = split_once(self.words, ":=")
        is_proved = proof and len(proof) > 1 and proof[0].text == "by"
        return (
            (signature, proof[1:]) if proof and is_proved and self.words[0].text == "have" else None
        )


def steps_of(layout: Layout, block: Words, depth: int = 0, inline: bool = False) -> Iterator[Step]:
    """Each step is followed by the steps of its own blocks."""
    steps = layout.steps(block)
    for words, following in zip_longest(steps, (later[0].start for later in steps[1:])):
        column = layout.column_of(words[0])
        yield Step(words, column, block[0].start, block[-1].end, following, inline)
        for inner, is_inline in layout.blocks_in(words) if depth < _DEEPEST else ():
            yield from steps_of(layout, inner, depth + 1, inline or is_inline)


def last_line_of_block(source: str, line: int) -> int:
    """Where the block ends that opens on this line. Without such a block, that line itself."""
    for theorem in theorems(source):
        layout, steps = Layout(source, theorem.proof), list[Step]()
        if theorem.proof and layout.line_of(theorem.proof[0]) <= line:
            steps = list(steps_of(layout, theorem.proof[2:]))
        lines = {after.start: layout.line_of(word) for word, after in pairwise(theorem.proof)}
        for step in steps:
            if step.start == step.block_start and lines[step.start] == line:
                return source.count("\n", 0, step.block_end) + 1
    return line


@dataclass(frozen=True)
class Proof:
    source: str
    theorem: Declaration

    @classmethod
    def of(cls, source: str) -> Self | None:
        found = theorems(source)
        return cls(source, found[-1]) if found and len(found[-1].proof) > 1 else None

    @cached_property
    def code(self) -> str:
        """The file with its comments blanked, so that offsets still hold."""
        return without_comments(self.source)

    @property
    def is_tactic(self) -> bool:
        return len(self.theorem.proof) > 2 and self.theorem.proof[1].text == "by"

    @property
    def words(self) -> tuple[Token, ...]:
        return self.theorem.proof[2 if self.is_tactic else 1 :]

    @cached_property
    def local_names(self) -> list[str]:
        names = bound_names(self.theorem.signature)
        for match in _INTRODUCING.finditer(self.code, self.words[0].start, self.theorem.end):
            introduced = code_tokens(re.split(r"<;>|;", match[match.lastindex or 0])[0])
            names += [word.text for word in introduced if word.kind == "name"]
        return [name for name in dict.fromkeys(names) if name not in ("_", "rfl", "at", "by")]

    @cached_property
    def all_steps(self) -> list[Step]:
        return list(steps_of(Layout(self.source, self.words), self.words)) if self.is_tactic else []

    @cached_property
    def steps(self) -> list[Step]:
        """Those that stand on lines of their own, so that other lines can take their place."""
        return [step for step in self.all_steps if not step.is_inline]

    def steps_around(self, place: int, inline: bool = False) -> list[Step]:
        """The innermost comes first. A case's `| zero =>` is no step that another could replace."""
        steps = self.all_steps if inline else self.steps
        return [s for s in reversed(steps) if s.start <= place <= s.end and s.words[0].text != "|"]

    def text(self, step: Step) -> str:
        return self.source[step.start : step.end]

    def is_tactic_step(self, step: Step) -> bool:
        return self.source[step.start] not in "·.|"

    def starts_line(self, step: Step) -> bool:
        return bool(_MARKER.fullmatch(self.code[step.start - step.column : step.start]))

    def between(self, step: Step) -> str:
        """What separates this step from one put beside it."""
        return "\n" + " " * step.column if self.starts_line(step) else "; "

    def removal(self, step: Step, with_rest: bool = False) -> tuple[int, int, str]:
        """The replacement that takes a step out, and `with_rest` the rest of its block."""
        if step.following and not with_rest:
            return step.start, step.following, ""
        before = self.code[: step.start].rstrip()
        if before.endswith(("·", ".", "=>", "by", *COMBINATORS)):
            return step.start, step.block_end, "skip"
        return len(before), step.block_end, ""

    def replaced(self, start: int, end: int, text: str) -> str:
        return self.source[:start] + text + self.source[end:]
