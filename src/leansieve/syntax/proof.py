"""A file's last proof, taken apart into steps that can be edited."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from ..text.brackets import depths
from ..text.lexer import Token, code_tokens, texts_of, without_comments
from ..text.lines import column_of, lines_of
from .binders import bound_names
from .declarations import Declaration, theorems
from .layout import UNFINISHED

_MARKER = re.compile(r" *(?:[·.] +)*")
_BULLET = re.compile(r"[·.] +(?=\S)|\|.*?=> +(?=\S)")
_BLOCK_OPENERS = frozenset(
    {"by", "=>", "·", ".", "try", "repeat", "repeat'", "all_goals", "any_goals", "focus"}
)
_INTRODUCING = re.compile(
    r"\b(?:intro|intros|rintro|funext|ext|with) +(.*)|\b(?:obtain|have|let|set|by_cases) +(.*?):"
    r"|\| *\S+ +(.*?)=>|\bfun +(.*?)(?:=>|↦)"
)


class _Line(NamedTuple):
    start: int
    column: int
    end: int
    is_glued: bool
    """Whether the line before leaves a bracket or an operator open, so its column means nothing."""
    step_starts: list[int]


@dataclass(frozen=True)
class Step:
    """A tactic with the lines that continue it. The offsets are into the file."""

    start: int
    end: int
    column: int
    block_end: int
    """Where the last step of its block ends."""
    following: int | None
    """Where the next step of its block starts."""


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
    def steps(self) -> list[Step]:
        lines = self._lines() if self.is_tactic else []
        steps = []
        for index, line in enumerate(lines):
            steps += [self._step(start, line.end, lines[index + 1 :]) for start in line.step_starts]
        return steps

    def _lines(self) -> list[_Line]:
        """A line starts a step if it opens a block or is aligned with one, and continues nothing."""
        lines: list[_Line] = []
        blocks: list[int] = []
        open_before, last = [0, *depths(texts_of(self.words))], "by"
        for _, column, span in lines_of(self.source, self.words):
            words = self.words[span.start : span.stop]
            start = words[0].start
            is_glued = open_before[span.start] > 0 or last in UNFINISHED
            starts = []
            if not is_glued and words[0].text not in ("<;>", "_"):
                blocks = [other for other in blocks if other <= column]
                if column in blocks or last in _BLOCK_OPENERS or words[0].text == "|":
                    inner = _BULLET.match(self.code, start, words[-1].end)
                    starts = [start, *([inner.end()] if inner else [])]
                    blocks += [column_of(self.source, offset) for offset in starts]
            lines.append(_Line(start, column, words[-1].end, is_glued, starts))
            last = words[-1].text
        return lines

    def _step(self, start: int, end: int, later: list[_Line]) -> Step:
        column = column_of(self.source, start)
        following, block_end = None, end
        for line in later:
            if line.column < column and not line.is_glued:
                break
            is_case = self.code[line.start] == "|" and self.code[start] != "|"
            if following is None and line.column == column and line.step_starts and not is_case:
                following = line.start
            end = line.end if following is None else end
            block_end = line.end
        return Step(start, end, column, block_end, following)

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
        if before.endswith(("·", ".", "=>", "by", "try", "_goals", "repeat")):
            return step.start, step.block_end, "skip"
        return len(before), step.block_end, ""

    def replaced(self, start: int, end: int, text: str) -> str:
        return self.source[:start] + text + self.source[end:]
