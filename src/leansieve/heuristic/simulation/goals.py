"""A goal as far as the simulation knows it, and the ways in which formulas are compared."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...algebra.arithmetic import TooLargeError, Variable, type_of
from ...algebra.counterexamples import conjuncts
from ...algebra.formulas import MIRRORED, NUMBER_TYPES, UNKNOWN, Formula, formula_of
from ...syntax.claims.binders import binders_and_claim
from ...text.lexer import Words, texts_of

FALSE, TRUE, ZERO = Formula("False"), Formula("True"), Formula("0")
EXPLICIT, IMPLICIT = "∀!", "∀?"
"""These bind a lemma's variables, which may be of any type."""
ARGUMENTS = ("∀", EXPLICIT, IMPLICIT)
_MOST_NODES = 3000


class Blur(IntEnum):
    """How far Lean's own formula may be from ours, which means the same."""

    NONE = 0
    REARRANGED = 1
    REWRITTEN = 2


class Count(IntEnum):
    """How many of Lean's goals one of ours stands for."""

    ONE = 0
    AT_MOST_ONE = 1
    ANY = 2


class Goal(NamedTuple):
    claim: Formula
    variables: tuple[tuple[str, str], ...] = ()
    """Those that are numbers, each with its type."""
    facts: tuple[tuple[str, Formula], ...] = ()
    assumed: tuple[Formula, ...] = ()
    """The facts that do not follow from earlier ones."""
    claim_blur: Blur = Blur.NONE
    facts_blur: Blur = Blur.NONE
    how_many: Count = Count.ONE

    @classmethod
    def of(cls, signature: Words) -> "Goal":
        binders, claim = binders_and_claim(signature)
        goal = cls(UNKNOWN)
        for binder in binders:
            kind = "".join(texts_of(binder.type))
            for name in texts_of(binder.names):
                if kind in NUMBER_TYPES:
                    goal = goal._replace(variables=(*goal.variables, (name, kind)))
                else:
                    goal = goal.assuming(name, goal.read(binder.type))
        return goal._replace(claim=goal.read(claim))

    @property
    def knows_its_comparisons(self) -> bool:
        """Whether no fact is unread that could be one."""
        return all(UNKNOWN not in conjuncts(fact) for _, fact in self.facts)

    @property
    def blur(self) -> Blur:
        return max(self.claim_blur, self.facts_blur)

    @property
    def usual_type(self) -> str:
        return self.variables[-1][1] if self.variables else "ℕ"

    @property
    def is_about_integers(self) -> bool:
        return self.usual_type in "ℕℤ"

    def understands(self, formula: Formula) -> bool:
        """Whether it is wholly read, and names nothing but its own and this goal's variables."""
        found = list(subterms(formula))
        bound = {parts[0].head for head, parts in found if head in ("∃", *ARGUMENTS) and parts}
        names = {*dict(self.variables), *bound, *NUMBER_TYPES, "π", "True", "False"}
        return all(parts or head in names or head[0].isdigit() for head, parts in found)

    def read(self, words: Words) -> Formula:
        return formula_of(words, dict(self.variables), self.usual_type)

    def kind_of(self, term: Formula) -> float:
        nowhere = np.zeros(0)
        types = {name: Variable(NUMBER_TYPES.index(kind), nowhere) for name, kind in self.variables}
        return type_of(term, types)

    def to_prove(self, claim: Formula) -> "Goal":
        """A claim that the proof itself has stated."""
        return self._replace(claim=claim, claim_blur=Blur.NONE, how_many=Count.ONE)

    def knowing(self, name: str, fact: Formula) -> "Goal":
        return self._replace(facts=(*self.facts, (name, fact)))

    def assuming(self, name: str, fact: Formula) -> "Goal":
        return self.knowing(name, fact)._replace(assumed=(*self.assumed, fact))

    def with_variable(self, name: str, binder: Formula) -> tuple["Goal", Formula]:
        """With a quantifier's variable under this name, and what the quantifier says of it."""
        old, kind, body = binder.parts
        hidden = {name: Formula(f"{name}✝{len(self.variables)}")}
        variables = (
            (hidden[name].head if known_name == name else known_name, t)
            for known_name, t in self.variables
        )
        goal = self._replace(
            claim=replaced(self.claim, hidden),
            variables=(*variables, (name, kind.head)),
            facts=tuple((known_name, replaced(fact, hidden)) for known_name, fact in self.facts),
            assumed=tuple(replaced(fact, hidden) for fact in self.assumed),
        )
        return goal, replaced(body, hidden | {old.head: Formula(name)})

    def blurred(self, claim: Blur = Blur.NONE, facts: Blur = Blur.NONE) -> "Goal":
        return self._replace(
            claim_blur=max(self.claim_blur, claim), facts_blur=max(self.facts_blur, facts)
        )

    def perhaps_closed(self) -> "Goal":
        return self._replace(how_many=max(self.how_many, Count.AT_MOST_ONE))

    def lost(self, count: Count = Count.ANY) -> "Goal":
        """After a step that we cannot follow. The facts so far still hold."""
        goal = self if UNKNOWN in self.assumed else self.assuming("_", UNKNOWN)
        return goal._replace(claim=UNKNOWN, how_many=max(self.how_many, count))


def subterms(formula: Formula) -> Iterator[Formula]:
    pending = [formula]
    for _ in range(_MOST_NODES):
        yield (found := pending.pop())
        pending += reversed(found.parts)
        if not pending:
            return
    raise TooLargeError


def is_known(formula: Formula) -> bool:
    return not any(term.head.startswith("?") for term in subterms(formula))


def replaced(formula: Formula, values: Mapping[str, Formula]) -> Formula:
    """With values in place of its free names."""
    head, parts = formula
    if not parts:
        return values.get(head, formula)
    if head in ("∃", *ARGUMENTS):
        bound = parts[0]
        values = {name: value for name, value in values.items() if name != bound.head}
        if any(bound in subterms(value) for value in values.values()):
            values[bound.head] = Formula(f"{bound.head}†")  # It must not capture them.
    return Formula(head, tuple(replaced(part, values) for part in parts))


def unfolded(formula: Formula) -> Formula:
    """As `plain`, but at the top alone, so that the types below it are kept."""
    while formula.head in (":", "↑") and formula.parts:
        formula = formula.parts[0]
    head, parts = formula
    if head in MIRRORED:
        return Formula(MIRRORED[head], parts[::-1])
    if head in ("≠", "¬") and parts:
        return Formula("→", (Formula("=", parts) if head == "≠" else parts[0], FALSE))
    return formula


def negated(formula: Formula) -> Formula:
    """With the negation pushed inwards, as `push_neg` does."""
    head, parts = formula
    if not parts:
        return {TRUE: FALSE, FALSE: TRUE}.get(formula, Formula("¬", (formula,)))
    if head in ("<", "≤", ">", "≥"):
        return Formula("≤" if head in "<>" else "<", parts if head in MIRRORED else parts[::-1])
    if head in ("=", "≠"):
        return Formula("≠" if head == "=" else "=", parts)
    if head in ("∀", "∃"):
        return Formula("∃" if head == "∀" else "∀", (*parts[:2], negated(parts[2])))
    if head in ("∧", "→"):
        return Formula("→" if head == "∧" else "∧", (parts[0], negated(parts[1])))
    if head == "∨":
        return Formula("∧", tuple(map(negated, parts)))
    return parts[0] if head == "¬" else Formula("¬", (formula,))
