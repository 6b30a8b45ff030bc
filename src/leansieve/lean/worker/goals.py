"""Goals and declarations, as the worker's `Goals.lean` describes them."""

import re
from dataclasses import dataclass

from pydantic import TypeAdapter


@dataclass(frozen=True)
class Shape:
    """A type, seen as `∀ binders, result`. A sort is the constant at a type's head, or its text."""

    text: str
    sort: str
    is_prop: bool
    binders: tuple[str | None, ...]
    """The sort of each explicit binder; None for a premise."""
    result: str
    unfolded: str
    """The head once definitions are unfolded; `∀` for a function or an implication."""
    constructors: tuple[str, ...]


@dataclass(frozen=True)
class Named:
    name: str
    type: Shape


@dataclass(frozen=True)
class Declared(Named):
    kind: str
    """One of definition, theorem, inductive, constructor."""


@dataclass(frozen=True)
class Subterm:
    text: str
    sort: str
    head: str
    uses: int
    """How often it stands in the target."""


@dataclass(frozen=True)
class Goal:
    text: str
    locals: tuple[Named, ...]
    target: Shape
    witnesses: tuple[Named, ...]
    """What an existential target asks for."""
    claim: str
    """What it claims of them."""
    terms: tuple[Subterm, ...]

    @property
    def signature(self) -> str:
        """The goal as a theorem's binders and claim."""
        binders = [
            f"[{local.type.text}]" if local.name == "_" else f"({local.name} : {local.type.text})"
            for local in self.locals
        ]
        return re.sub(r"\s+", " ", " ".join([*binders, ":", self.target.text]))

    @property
    def content(self) -> tuple[frozenset[str], str]:
        """The same for goals that differ only in the names, order or repeats of hypotheses."""
        known = (("" if h.type.is_prop else h.name) + h.type.text for h in self.locals)
        return frozenset(known), self.target.text


GOALS = TypeAdapter(tuple[Goal, ...])
DECLARATIONS = TypeAdapter(tuple[Declared, ...])
