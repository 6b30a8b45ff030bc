"""A statement's one theorem, and the files that say something else about the same claim."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from leansieve.algebra.counterexamples import Examples
from leansieve.algebra.formulas import Formula, claim_of
from leansieve.syntax.claims.binders import binders_and_claim
from leansieve.syntax.claims.normal_form import split_at
from leansieve.syntax.files.commands import commands
from leansieve.syntax.files.declarations import Declaration
from leansieve.syntax.files.goals import goals_of
from leansieve.syntax.files.problem import Problem, decorated_starts
from leansieve.text.brackets import length_before
from leansieve.text.header import imports_of
from leansieve.text.lexer import Words, texts_of


@dataclass(frozen=True)
class Claim:
    source: str
    theorem: Declaration
    problem: Problem

    @classmethod
    def of(cls, statement: str) -> Self | None:
        """None unless the statement asks for one theorem, and for no answer."""
        goals = goals_of(statement)
        if len(goals) != 1 or not goals[0].is_theorem or "sorry" in texts_of(goals[0].signature):
            return None
        return (
            cls(statement, goals[0], Problem.at(statement, goals[0]))
            if goals[0].signature
            else None
        )

    @property
    def has_mathlib(self) -> bool:
        return "Mathlib" in imports_of(self.source)

    @property
    def has_section_variables(self) -> bool:
        """These join a theorem's type from outside, and would stand outside a negation too."""
        return any(command.keyword == "variable" for command in commands(self.source))

    @cached_property
    def formula(self) -> Formula:
        return claim_of(self.theorem.signature)

    @cached_property
    def examples(self) -> Examples:
        return Examples(self.formula)

    @property
    def conclusion(self) -> Words:
        """What is left after the binders, and after every leading `∀` and `→`."""
        words = binders_and_claim(self.theorem.signature)[1]
        while words:
            if words[0].text == "∀":
                words = words[length_before(texts_of(words), ",") + 1 :]
            elif len(parts := split_at(words, "→")) > 1:
                words = parts[-1]
            else:
                break
        return words

    def text_of(self, words: Words) -> str:
        return self.source[words[0].start : words[-1].end] if words else ""

    def negated(self, proof: list[str]) -> str:
        signature = self.theorem.signature
        claim = binders_and_claim(signature)[1]
        binders = self.text_of(signature[: len(signature) - len(claim) - 1])
        quantifier = f"∀ {binders}, " if binders else ""
        return self._file("false", f": ¬ ({quantifier}{self.text_of(claim)})", proof)

    def with_false_conclusion(self, proof: list[str]) -> str:
        hypotheses = self.source[self.theorem.signature[0].start : self.conclusion[0].start]
        return self._file("vacuous", f"{hypotheses}False", proof)

    def _file(self, suffix: str, signature: str, proof: list[str]) -> str:
        [start] = decorated_starts(self.source, [self.theorem])
        name = f"{(self.theorem.short_name or 'claim').strip('«»')}_is_{suffix}"
        name = name if name.isidentifier() else f"«{name}»"
        opening = f"{self.problem.context}{self.source[start : self.theorem.start]}theorem {name} {signature}"
        return replace(self.problem, opening=f"{opening} := by").file(proof)
