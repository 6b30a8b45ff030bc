"""What one tactic is given, and what it finds."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...text.brackets import items_in, split_once
from ...text.lexer import Words, texts_of
from .goals import Blur, Goal
from .terms import Elaborator


class Step(NamedTuple):
    goal: Goal
    name: str
    words: Words
    """Those after the name."""
    terms: Elaborator

    def listed(self) -> Sequence[Words]:
        """The terms in its square brackets."""
        texts = texts_of(self.words)
        return items_in(self.words, texts.index("[")) if "[" in texts else []

    def places(self) -> list[str]:
        """What it works on: names of facts, and `⊢` for the claim."""
        named = texts_of(split_once(self.words, "at")[1] or ()) or ["⊢"]
        everything = named == ["*"] or self.name == "simp_all"
        return [*(name for name, _ in self.goal.facts), "⊢"] if everything else named


class Result(NamedTuple):
    goals: Sequence[Goal]
    """Those that are left if it passes, besides the holes in its terms."""
    passes: bool | None = None
    blur: Blur = Blur.NONE
    """How much is uncertain in what that guess rests on."""
    size: int = 0


Tactic = Callable[[Step], Result]
