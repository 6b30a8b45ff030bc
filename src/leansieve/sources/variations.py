"""Makes new theorems from a template, by putting compound terms in place of its variables."""

import random
import re

from leansieve.syntax.claims.binders import binders_and_claim, renamed
from leansieve.syntax.files.declarations import theorems
from leansieve.text.lexer import code_tokens, texts_of

_TERMS = {
    "Nat": ("({} + {k})", "({k} * {})", "({} / {k})", "({} % {k})", "({k} + {})", "({k} * {} + 1)"),
    "Int": ("({} + {k})", "({k} * {})", "({} - {k})", "({k} - {})"),
    "List Nat": ("({k} :: {})", "({} ++ [{k}])", "({}.take {k})", "({}.drop {k})", "{}.tail"),
    "Prop": ("(¬{})", "({} ∧ {other})", "({} ∨ {other})", "({other} → {})", "({} ↔ {other})"),
}
_SPARE_FACTS = {
    "Nat": ("{} ≤ {big}", "0 < {} + {k}", "{} ≠ {big}", "{} < {big}"),
    "Int": ("{} ≤ {big}", "-{big} < {}"),
    "List Nat": ("{}.length < {big}",),
    "Prop": ("{} → {}", "{} ∨ True"),
}
# These tactics need a variable, not a term.
_ON_VARIABLES = r"(?:induction|cases|match|revert|generalizing|intro|fun|∀|∃)[\w ,]* {}\b"


def _variables(text: str) -> tuple[int, list[tuple[str, str]]]:
    """Where the last theorem's first binders of these types end, and each name with its type."""
    signature = theorems(text)[-1].signature
    end, found = signature[0].start, []
    for binder in binders_and_claim(signature)[0]:
        kind = " ".join(texts_of(binder.type))
        if kind not in _TERMS or text[end] != "(":
            break
        found += [(name.text, kind) for name in binder.names]
        end = binder.end + 1
    return end, found


def specialised(text: str, rng: random.Random) -> str:
    end, variables = _variables(text)
    free = [
        (name, kind)
        for name, kind in variables
        if not re.search(_ON_VARIABLES.format(name) + rf"|subst|\| \w+ {name}\b", text[end:])
    ]
    terms = {}
    for name, kind in rng.sample(free, min(len(free), rng.choice([0, 1, 1, 1, 2]))):
        other = rng.choice(
            [rival for rival, same in variables if same == kind and rival != name] or ["True"]
        )
        terms[name] = rng.choice(_TERMS[kind]).format(name, k=rng.randint(2, 9), other=other)
    return text[:end] + renamed(text[end:], terms)


def with_spare_fact(text: str, rng: random.Random) -> str:
    """People state hypotheses that their proofs never use."""
    end, variables = _variables(text)
    used = {word.text for word in code_tokens(text)}
    if not variables or "hc" in used or "induction" in used or rng.random() > 0.15:
        return text
    name, kind = rng.choice(variables)
    fact = rng.choice(_SPARE_FACTS[kind]).replace("{}", name)
    fact = fact.format(k=rng.randint(1, 9), big=rng.randint(100, 999))
    return f"{text[:end]}(hc : {fact}) {text[end:]}"
