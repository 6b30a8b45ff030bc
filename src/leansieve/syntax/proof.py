"""A file's last proof, taken apart into steps that can be edited."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from .lexer import Token, code_tokens, without_comments
from .outline import Theorem, bound_names, theorems

_MARKER = re.compile(r" *(?:[·.] +)*")
_INTRODUCING = re.compile(
    r"\b(?:intro|intros|rintro|funext|ext|with) +(.*)|\b(?:obtain|have|by_cases) +(.*?):"
    r"|\| *\S+ +(.*?)=>|\bfun +(.*?)(?:=>|↦)"
)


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
    theorem: Theorem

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
        if not self.is_tactic:
            return []
        first, last = self.words[0].start, self.theorem.end
        lines = []  # start of the code, its column, end of the line
        for match in re.finditer(r"\S(?:.*\S)?", self.code[first:last]):
            start = first + match.start()
            lines.append((start, self._column(start), first + match.end()))
        steps = []
        for index, (start, _, end) in enumerate(lines):
            starts = [start]
            if self.code[start] in "·.|_":
                inner = re.match(r"[·.] +|\|.*?=> +", self.code[start:end])
                starts = [start] if self.code[start] != "_" else []
                starts += [start + inner.end()] if inner else []
            steps += [self._step(own, end, lines[index + 1 :]) for own in starts]
        return steps

    def _step(self, start: int, end: int, later: list[tuple[int, int, int]]) -> Step:
        column = self._column(start)
        following, block_end = None, end
        for line_start, line_column, line_end in later:
            if line_column < column:
                break
            is_case = self.code[line_start] == "|" and self.code[start] != "|"
            if following is None and line_column == column and not is_case:
                following = line_start
            end = line_end if following is None else end
            block_end = line_end
        return Step(start, end, column, block_end, following)

    def _column(self, offset: int) -> int:
        return offset - self.source.rfind("\n", 0, offset) - 1

    def text(self, step: Step) -> str:
        return self.source[step.start : step.end]

    def is_tactic_step(self, step: Step) -> bool:
        return self.source[step.start] not in "·.|"

    def starts_line(self, step: Step) -> bool:
        return bool(_MARKER.fullmatch(self.code[step.start - step.column : step.start]))

    def between(self, step: Step) -> str:
        """What separates this step from one put beside it."""
        return "\n" + " " * step.column if self.starts_line(step) else "; "

    def replaced(self, start: int, end: int, text: str) -> str:
        return self.source[:start] + text + self.source[end:]
