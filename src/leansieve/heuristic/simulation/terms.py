"""Works out what a proof term proves, by matching its lemmas' statements against their arguments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from ...algebra.formulas import NUMBER_TYPES, UNKNOWN, Formula, plain
from ...syntax.claims.normal_form import unbracketed
from ...syntax.tactics.layout import arguments
from ...text.brackets import closing_index, split_once, split_outside_brackets
from ...text.lexer import Words, texts_of
from .goals import EXPLICIT, IMPLICIT, Goal, is_known, replaced, unfolded
from .lemmas import FIELD_NAMESPACES, Lemmas
from .patterns import introduced

_HOLES = (["_"], ["?", "_"])
_PROJECTIONS = {"1": 0, "left": 0, "mp": 0, "2": 1, "right": 1, "mpr": 1}


class Obligation(NamedTuple):
    goal: Goal
    proof: Words | None
    """The tactics after its `by`. Without any, it is a new goal."""


class Elaborator:
    """Serves one tactic. Names that start with `?` stand for terms that are still to be found."""

    def __init__(self, goal: Goal, lemmas: Lemmas, namespaces: Sequence[str]) -> None:
        self._goal, self._lemmas, self._namespaces = goal, lemmas, namespaces
        self._values: dict[str, Formula] = {}
        self._numbers = count()
        self._obligations: list[Obligation] = []
        self.mismatch = False
        self.unsure = False

    def obligations(self) -> list[Obligation]:
        settled = ((goal, self.resolved(goal.claim), proof) for goal, proof in self._obligations)
        return [Obligation(goal._replace(claim=claim), proof) for goal, claim, proof in settled]

    def resolved(self, formula: Formula) -> Formula:
        if formula.head in self._values:
            return self.resolved(self._values[formula.head])
        return Formula(formula.head, tuple(map(self.resolved, formula.parts)))

    def fresh(self) -> Formula:
        return Formula(f"?{next(self._numbers)}")

    def unify(self, first: Formula, second: Formula) -> bool:
        before = dict(self._values)
        if not (fits := self._unify(first, second)):
            self._values = before
        return fits

    def _unify(self, first: Formula, second: Formula) -> bool:
        if UNKNOWN in (first, second):
            self.unsure = True
            return True
        for one, other in ((first, second), (second, first)):
            if one.head in self._values:
                return self._unify(self._values[one.head], other)
        for one, other in ((first, second), (second, first)):
            if one.head.startswith("?"):
                if replaced(value := self.resolved(other), {one.head: UNKNOWN}) == value:
                    self._values[one.head] = value
                return True
        first, second = unfolded(first), unfolded(second)
        if first.head.startswith("?") or second.head.startswith("?"):
            return self._unify(first, second)
        if first.head != second.head or len(first.parts) != len(second.parts):
            return False
        if first.head in ("∀", "∃") and first.parts:
            body = replaced(second.parts[2], {second.parts[0].head: first.parts[0]})
            return self._unify(first.parts[2], body)
        return all(map(self._unify, first.parts, second.parts))

    def opened(self, statement: Formula, *heads: str) -> Formula:
        """With unknowns for the variables that its first quantifiers bind."""
        while (statement := self.resolved(statement)).head in heads and statement.parts:
            statement = replaced(statement.parts[2], {statement.parts[0].head: self.fresh()})
        return statement

    @contextmanager
    def within(self, goal: Goal) -> Iterator[None]:
        """With another goal's facts and variables."""
        outer, self._goal = self._goal, goal
        yield
        self._goal = outer

    def require(self, claim: Formula, proof: Words | None = None) -> None:
        self._obligations.append(Obligation(self._goal._replace(claim=claim), proof))

    def proves(self, words: Words, expected: Formula | None = None) -> Formula:
        words, expected = unbracketed(words), expected or self.fresh()
        texts = texts_of(words)
        if not words:
            return self._unknown(words)
        if texts in _HOLES or texts[0] == "by":
            self.require(expected, words[1:] if texts[0] == "by" else None)
        elif texts[0] == "⟨" and closing_index(words, 0) == len(words) - 1:
            self.construct(split_outside_brackets(words[1:-1], ","), expected)
        elif texts[0] in ("fun", "λ"):
            self._function(words[1:], expected)
        else:
            postponed: list[tuple[Words, Formula]] = []
            found = self.opened(self._stated(words, postponed), IMPLICIT)
            self.mismatch |= not self.unify(found, expected)
            for argument, premise in postponed:
                self.proves(argument, premise)
        claim = self.resolved(expected)
        return UNKNOWN if claim.head.startswith("?") else claim

    def _stated(self, words: Words, postponed: list[tuple[Words, Formula]]) -> Formula:
        """An argument that needs to know its claim is postponed."""
        if words[0].text == "show":
            claim, rest = split_once(words[1:], "by", "from")
            proof = words[len(claim) + 1 + (texts_of(words[len(claim) + 1 :][:1]) == ["from"]) :]
            return self.proves(proof, self._goal.read(claim)) if rest else self._unknown(words)
        proof, stated = split_once(words, ":", "by")
        if stated and words[len(proof)].text == ":":
            return self.proves(proof, self._goal.read(stated))
        function, *given = arguments(words)
        statement = self._function_of(function)
        for place, argument in enumerate(given):
            head, parts = statement = self.opened(statement, IMPLICIT)
            if head in ("∀", EXPLICIT) and parts:
                statement = replaced(parts[2], {parts[0].head: self._value(argument, parts[1])})
            elif head in ("→", "¬", "≠") and parts:
                premise, statement = unfolded(statement).parts
                if texts_of(unbracketed(argument)[:1]) in (["fun"], ["λ"], ["⟨"]):
                    postponed.append((argument, premise))
                else:
                    self.proves(argument, premise)
            else:
                self.mismatch |= is_known(statement)
                return self._unknown([word for rest in given[place:] for word in rest])
        return statement

    def _value(self, words: Words, kind: Formula) -> Formula:
        if texts_of(words) in _HOLES:
            return self.fresh()
        value = self._goal.read(words)
        self.unsure |= not self._goal.understands(value)
        return Formula(":", (value, kind)) if kind.head in NUMBER_TYPES else value

    def _function_of(self, words: Words) -> Formula:
        """A fact, a lemma or a term in brackets, and then its fields."""
        end = closing_index(words, 0) + 1 if words[0].text == "(" else 0
        names = "".join(texts_of(words[end:])).split(".")
        if end:
            statement, fields = self.proves(words[:end]), names[1:]
        elif names[0] in (facts := dict(self._goal.facts)):
            statement, fields = facts[names[0]], names[1:]
        else:
            for cut in range(len(names), 0, -1):
                if lemma := self._lemmas.find(".".join(names[:cut]), self._namespaces):
                    statement, fields = lemma, names[cut:]
                    break
            else:
                return self._unknown(words)
        for field in fields:
            statement = self._field(self.opened(statement, IMPLICIT), field)
        return statement

    def _field(self, statement: Formula, field: str) -> Formula:
        head, parts = statement
        if head in ("∧", "↔") and field in _PROJECTIONS:
            side = _PROJECTIONS[field]
            return parts[side] if head == "∧" else Formula("→", parts[:: 1 - 2 * side])
        namespace = FIELD_NAMESPACES.get(plain(statement).head)
        lemma = self.opened(self._lemmas.find(f"{namespace}.{field}") or UNKNOWN, IMPLICIT)
        if lemma.head == "→" and self.unify(lemma.parts[0], statement):
            return lemma.parts[1]
        self.mismatch |= is_known(statement) and (head == "∧" or field in _PROJECTIONS)
        return self._unknown([])

    def _unknown(self, words: Words) -> Formula:
        self.unsure = True
        if "_" in texts_of(words):
            self._obligations.append(Obligation(self._goal.lost(), None))
        return UNKNOWN

    def construct(self, parts: Sequence[Words], claim: Formula, leave_rest: bool = False) -> None:
        """`⟨a, b, c⟩`, or with `leave_rest`, `use a, b, c`."""
        for place, part in enumerate(parts):
            head, inner = claim = self.resolved(claim)
            if place == len(parts) - 1 and place and not leave_rest:
                self.proves(part, claim)
                return
            if head == "∃" and inner:
                claim = replaced(inner[2], {inner[0].head: self._value(part, inner[1])})
            elif head in ("∧", "↔"):
                first, claim = inner if head == "∧" else (Formula("→", inner[::s]) for s in (1, -1))
                self.proves(part, first)
            else:
                self.mismatch |= is_known(claim) and head != "∣"
                claim = self._unknown([word for rest in parts[place:] for word in rest])
                break
        if leave_rest:
            self.require(claim)

    def _function(self, words: Words, expected: Formula) -> None:
        names, body = split_once(words, "=>", "↦")
        goals = introduced(self._goal._replace(claim=self.resolved(expected)), names) or []
        if len(goals) == 1 and body:
            with self.within(goals[0]):
                self.proves(body, goals[0].claim)
        else:
            self._unknown(words)
