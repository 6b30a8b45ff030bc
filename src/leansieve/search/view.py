"""A goal's parts, as the rules ask for them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from leansieve.lean.worker.goals import Declared, Goal, Named, Subterm
from leansieve.text.lexer import code_tokens

Offer = tuple[float, str]
"""A weight and a tactic. A weight of 1 is for a tactic that is worth trying on any goal."""

NUMBERS = ("Nat", "Int")
FIELDS = ("Real", "Rat", "Complex", "NNReal")
ORDERS = ("LE.le", "LT.lt", "GE.ge", "GT.gt")


def ranked(weight: float, tactics: Iterable[str], limit: int = 12) -> Iterator[Offer]:
    """The first gets `weight`, and later ones less and less."""
    for rank, tactic in enumerate(islice(dict.fromkeys(tactics), limit)):
        yield weight / (1 + rank / 2), tactic


def words_of(text: str) -> set[str]:
    return {word.head for word in code_tokens(text)}


def bracketed(term: str) -> str:
    return f"({term})" if " " in term or term.startswith("-") else term


def listed(tactic: str, lemmas: Sequence[str]) -> str:
    return f"{tactic} [{', '.join(lemmas)}]" if lemmas else tactic


@dataclass(frozen=True)
class View:
    goal: Goal
    declarations: Sequence[Declared]
    history: Sequence[str]

    @cached_property
    def facts(self) -> list[Named]:
        """Hypotheses, the newest first."""
        return [fact for fact in self.goal.locals[::-1] if fact.type.is_prop and fact.name != "_"]

    @cached_property
    def variables(self) -> list[Named]:
        """Locals that are values or functions, and not types."""
        named = (var for var in self.goal.locals if not var.type.is_prop and var.name != "_")
        return [var for var in named if not re.match(_UNIVERSE, var.type.text)]

    @cached_property
    def numbers(self) -> list[Named]:
        return [local for local in self.variables if local.type.sort in NUMBERS]

    @cached_property
    def claims(self) -> str:
        """The target and the hypotheses, a line each."""
        return "\n".join([self.goal.target.text, *(fact.type.text for fact in self.facts)])

    @cached_property
    def is_nonlinear(self) -> bool:
        return bool(re.search(r"[^\d\s] \* [^\d\s]| \^ |% [^\d\s]", self.claims))

    @cached_property
    def sorts(self) -> set[str]:
        """The sorts of the values that the goal speaks of."""
        return {
            *(local.type.sort for local in self.variables),
            *(term.sort for term in self.goal.terms),
        }

    @cached_property
    def numerals(self) -> list[int]:
        """Those above 1, the target's first. Exponents are left out."""
        found = map(int, re.findall(r"(?<!\^ )\b\d{1,9}\b", self.claims))
        return [number for number in dict.fromkeys(found) if number > 1]

    def declared(self, kind: str) -> list[Declared]:
        return [declared for declared in self.declarations if declared.kind == kind]

    @cached_property
    def definitions(self) -> list[str]:
        """The file's, if the goal mentions any: one may unfold to another."""
        return self._if_mentioned([declared.name for declared in self.declared("definition")])

    @cached_property
    def predicates(self) -> list[str]:
        inductive = self.declared("inductive")
        return self._if_mentioned([kind.name for kind in inductive if kind.type.result == "Prop"])

    def _if_mentioned(self, names: list[str]) -> list[str]:
        used = {part for word in code_tokens(self.claims) for part in word.text.split(".")}
        return names if any(name.rpartition(".")[2] in used for name in names) else []

    @cached_property
    def calls(self) -> list[Subterm]:
        return [term for term in self.goal.terms if term.head in self.definitions]

    @cached_property
    def grind(self) -> str:
        return listed("grind", [*self.definitions, *self.predicates])

    def fresh(self, base: str) -> str:
        taken = {local.name for local in self.goal.locals}
        names = (f"{base}{number or ''}" for number in range(len(taken) + 1))
        return next(name for name in names if name not in taken)

    def damping(self, *words: str) -> float:
        """A kind of step is less promising each time that it has already been taken."""
        return 0.4 ** sum(any(word in tactic for word in words) for tactic in self.history)

    def is_untried(self, *words: str) -> bool:
        return self.damping(*words) == 1


_UNIVERSE = r"(Type|Sort)\b"
