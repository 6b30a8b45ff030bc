"""Cuts a gap into a proof where it fails, and keeps all that comes before."""

import re
from dataclasses import dataclass
from typing import Self

from ..text.brackets import split_outside_brackets
from ..text.lexer import Change, Token, applied
from ..text.lines import column_of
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
    tail: str = ""
    """Closes the bracket that `lead` opened."""
    rest: str = ""
    """Of the step that the hole is inside, as far as Lean needs it to find the hole's goal."""
    accepted: str = ""
    """The first tactics of the `by …` that it replaces, as far as Lean accepted them."""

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
    def is_inner(self) -> bool:
        """Whether it is a part of a step."""
        return "by" in self.lead

    @property
    def old(self) -> str:
        return self.proof.source[self.start : self.end]

    @property
    def old_tactics(self) -> str:
        """A term counts as given to `exact`."""
        return re.sub(r"^exact by\s+", "", f"exact {self.old}") if self.is_inner else self.old

    def opened(self) -> str:
        """The file up to a `sorry` here. The `have`s before it need no proofs, to give its goals."""
        skipped: list[Change] = []
        for step in self.proof.steps:
            is_outermost = not skipped or step.start >= skipped[-1].end
            is_done = step.end < self.start or (
                step.end == self.start and step.column >= self.column
            )
            if is_outermost and is_done and (start := _own_proof(self.proof, step)):
                skipped.append(Change(start, step.end, "by sorry"))
        before = applied(self.proof.source[: self.start], skipped)
        return f"{before}{self.lead}sorry{self.tail}{self.rest}\n"

    def new(self, lines: list[str]) -> str:
        lead = f"{self.lead.strip()} " if self.is_inner and len(lines) == 1 else self.lead
        return lead + f"\n{' ' * self.column}".join(lines) + self.tail

    def filled(self, lines: list[str], keeps_rest: bool) -> str:
        end = self.end if keeps_rest else self.block_end
        return self.proof.replaced(self.start, end, self.new(lines))


def words_in(proof: Proof, step: Step) -> list[Token]:
    return [word for word in proof.words if step.start <= word.start < step.end]


def links_of(proof: Proof, step: Step) -> list[list[Token]]:
    """The tactics that `<;>` or `;` join into this step."""
    return [link for link in split_outside_brackets(words_in(proof, step), "<;>", ";") if link]


def after_claim(proof: Proof, step: Step) -> list[Token]:
    """Of `have h : claim := …`, the words from `:=` on."""
    words = words_in(proof, step)
    signature = split_outside_brackets(words, ":=")[0]
    is_stated = words[0].text == "have" and len(split_outside_brackets(signature, ":")) > 1
    return words[len(signature) :] if is_stated else []


def _own_proof(proof: Proof, step: Step) -> int | None:
    """Where the proof of `have h : claim := by …` begins."""
    rest = after_claim(proof, step)[1:]
    return rest[0].start if rest and rest[0].text == "by" else None


def steps_around(proof: Proof, place: int) -> list[Step]:
    """The innermost first. A case's `| zero =>` is no step that another could replace."""
    found = (step for step in proof.steps if step.start <= place <= step.end)
    return [step for step in found if proof.source[step.start] != "|"][::-1]
