"""Cuts a gap into a proof where it fails, and keeps all that comes before."""

from dataclasses import dataclass
from typing import Self

from ...text.brackets import split_once
from ...text.lexer import Change, applied
from ...text.lines import column_of
from .proof import Proof, Step


@dataclass(frozen=True)
class Hole:
    """The steps from `start` to `end` give way to others. Their block goes on until `block_end`."""

    proof: Proof
    start: int
    end: int
    block_end: int
    lead: str = ""
    """What comes before the new steps, when they begin on a line of their own."""

    @classmethod
    def at(cls, proof: Proof, step: Step) -> Self:
        return cls(proof, step.start, step.end, step.block_end)

    @classmethod
    def after(cls, proof: Proof, step: Step) -> Self:
        end = step.block_end
        return cls(proof, end, end, end, "\n" + " " * step.column)

    @property
    def line(self) -> int:
        return self.proof.source.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        indent = self.lead.rpartition("\n")[2]
        return len(indent) if self.lead else column_of(self.proof.source, self.start)

    @property
    def old(self) -> str:
        return self.proof.source[self.start : self.end]

    def opened(self) -> str:
        """The file up to a `sorry` here. The `have`s before it need no proofs, to give its goals."""
        skipped: list[Change] = []
        for step in self.proof.steps:
            is_outermost = not skipped or step.start >= skipped[-1].end
            is_done = step.end < self.start or (
                step.end == self.start and step.column >= self.column
            )
            if is_outermost and is_done and (have := step.have) and split_once(have[0], ":")[1]:
                skipped.append(Change(have[0][-1].end, step.end, " := by sorry"))
        before = applied(self.proof.source[: self.start], skipped)
        return f"{before}{self.lead}sorry\n"

    def new(self, lines: list[str]) -> str:
        return self.lead + f"\n{' ' * self.column}".join(lines)

    def filled(self, lines: list[str], keeps_rest: bool) -> str:
        end = self.end if keeps_rest else self.block_end
        return self.proof.replaced(self.start, end, self.new(lines))
