"""What the library's most cited lemmas say, from their signatures as Lean prints them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate

from ...algebra.formulas import UNKNOWN, Formula, formula_of
from ...syntax.claims.binders import binders_and_claim
from ...text.header import open_namespaces
from ...text.lexer import code_tokens, texts_of
from .goals import EXPLICIT, IMPLICIT

_MOST_CITED = 20_000
FIELD_NAMESPACES = {"<": "LT.lt", "≤": "LE.le", "=": "Eq", "¬": "Ne", "∨": "Or", "↔": "Iff"}
"""Where Lean looks for the `le` of `h.le`, by the kind of fact that `h` is."""


def cited_names(sources: Iterable[str]) -> set[str]:
    """Whatever their commonest words may mean. Lean then tells which of these are lemmas."""
    counts = Counter[tuple[str, tuple[str, ...]]]()
    for source in sources:
        namespaces = tuple(open_namespaces(source)[:20])
        words = {word.text for word in code_tokens(source) if word.kind == "name"}
        counts.update((word, namespaces) for word in words)
    found = set()
    for (word, namespaces), _ in counts.most_common(_MOST_CITED):
        parts = word.split(".")[:8]
        for name in accumulate(parts, "{}.{}".format):
            found |= {name, *(f"{space}.{name}" for space in namespaces)}
        found |= {f"{space}.{parts[-1]}" for space in FIELD_NAMESPACES.values()}
    return found


class Lemmas:
    def __init__(self, signatures: Iterable[str]) -> None:
        """Each is a name, a tab and a signature."""
        self.lines = [line for line in signatures if line]
        self._signatures = dict(line.split("\t", 1) for line in self.lines)

    def find(self, name: str, namespaces: Sequence[str] = ()) -> Formula | None:
        for full in (name, *(f"{space}.{name}" for space in namespaces)):
            if full in self._signatures:
                return _statement(self._signatures[full])
        return None


@lru_cache(maxsize=8192)
def _statement(signature: str) -> Formula:
    rest = (
        signature[signature.find("} ") + 1 :] if ".{" in signature else signature.partition(" ")[2]
    )
    binders, claim = binders_and_claim(list(code_tokens(rest)))
    variables = {name.text for binder in binders for name in binder.names}
    found = formula_of(claim, variables, "ℝ")
    for binder in reversed(binders):
        bracket, kind = rest[binder.end - 1], texts_of(binder.type)
        if bracket == "]" or kind[:1] in (["Type"], ["Sort"]):
            continue
        for name in reversed(binder.names):
            if len(kind) == 1 and not _is_proposition(kind[0], signature):
                head = EXPLICIT if bracket == ")" else IMPLICIT
                found = Formula(head, (Formula(name.text), Formula(kind[0]), found))
            elif bracket == ")":
                found = Formula("→", (formula_of(binder.type, variables, "ℝ"), found))
            else:
                return UNKNOWN
    return found


def _is_proposition(name: str, signature: str) -> bool:
    """As `a` is in `{a b : Prop} (h : a)`."""
    groups = (part.rpartition("{")[2].split() for part in signature.split(": Prop}")[:-1])
    return any(name in group for group in groups)
