"""A statement as a bag of clauses, blind to header, comments, spacing, names and notation."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from ...text.header import header_end
from ...text.lexer import Token, code_tokens, texts_of
from ..claims.binders import binders_and_claim, bound_names
from ..claims.normal_form import hypotheses_and_conclusion, with_conditions_apart
from ..claims.notation import SYNONYMS
from .declarations import Declaration, theorems

Clause = tuple[str, ...]
"""A binder's type or the conclusion. A variable is `$` and its name."""

_NUMBER_TYPES = frozenset("ℕℤℚℝℂ")
_FOLDED_SYNONYMS = {word.lower(): plain for word, plain in SYNONYMS.items()} | {
    "=>": ",",
    "denom": "den",
}
_SILENT = frozenset("()↑")
_FLIPPED = {">": "<", "≥": "≤"}
_CONNECTIVES = frozenset({"∧", "∨", "→", "↔", ",", "¬", "=>", "="})


def clauses_of(declaration: Declaration) -> list[Clause]:
    """The conclusion comes last."""
    signature = list(with_conditions_apart(declaration.signature))
    variables = set(bound_names(signature))
    parts = hypotheses_and_conclusion(signature, variables)
    return [tuple(map(_in_any_lean, _normal(_respelled(words, variables)))) for words in parts]


def _in_any_lean(word: str) -> str:
    """Lean 3 wrote `is_least` for `IsLeast`, and `λ x,` for `fun x =>`."""
    folded = word if word[0] == "$" or len(word) == 1 else word.lower().replace("_", "") or word
    return _FOLDED_SYNONYMS.get(folded, folded)


def in_any_order(clauses: list[Clause]) -> tuple[Clause, ...]:
    """Equal for claims that differ only in names and in the order of their hypotheses."""
    return (*sorted(map(numbered, clauses[:-1])), numbered(clauses[-1]))


def _respelled(words: Sequence[Token], variables: set[str]) -> Iterator[str]:
    for kind, text, _start in words:
        head, _, rest = text.rstrip("!").partition(".")
        if kind == "name" and head in variables:
            yield from (f"${head}", rest) if rest else (f"${head}",)
        else:
            # `Real.sqrt` is `sqrt` under `open Real`.
            text = text.rpartition(".")[2] if kind == "name" else text
            yield SYNONYMS.get(text, text)


def _normal(words: Iterator[str]) -> Clause:
    """Without brackets and casts, which editions move about, and with `a > b` as `b < a`."""
    kept: list[str] = []
    for word in words:
        if word in _NUMBER_TYPES and kept[-1:] == [":"]:
            kept.pop()
        elif word not in _SILENT:
            kept.append(word)
    return tuple(_flip(kept))


def _flip(words: list[str]) -> Iterator[str]:
    run: list[str] = []
    for word in [*words, ""]:
        if word and word not in _CONNECTIVES:
            run.append(word)
            continue
        signs = [index for index, sign in enumerate(run) if sign in _FLIPPED]
        if len(signs) == 1 and run[0] not in ("∀", "∃"):
            run = [*run[signs[0] + 1 :], _FLIPPED[run[signs[0]]], *run[: signs[0]]]
        yield from [*run, word] if word else run
        run = []


def numbered(words: Sequence[str]) -> Clause:
    """Variables as their order of appearance in `words`."""
    order: dict[str, str] = {}
    return tuple([order.setdefault(w, f"${len(order)}") if w[0] == "$" else w for w in words])


def statement_key(source: str) -> str | None:
    """Equal for files that set the same problem in other names or layout.

    Shipped folders store these keys, so they follow the binders and notation as written.
    """
    found = theorems(source)
    if not found or not (target := found[-1]).signature:
        return None
    before = source[header_end(source) : target.start]
    helpers = theorems(before)
    definitions = texts_of(code_tokens(before[: helpers[0].start] if helpers else before))
    variables = set(bound_names(target.signature))
    binders, claim = binders_and_claim(target.signature)
    parts = [*(binder.type for binder in binders for _ in range(len(binder.names) or 1)), claim]
    words = [word for part in parts for word in (*_normal(_respelled(part, variables)), ";")]
    content = json.dumps([definitions if "def" in definitions else [], numbered(words)])
    return hashlib.sha256(content.encode("ascii")).hexdigest()[:16]
