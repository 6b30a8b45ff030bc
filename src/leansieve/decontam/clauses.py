"""A statement as a bag of clauses, blind to header, comments, spacing, names and notation."""

from collections.abc import Iterator, Sequence

from leansieve.syntax.declarations import CLOSERS, OPENERS, Theorem, bound_names, theorems
from leansieve.syntax.lexer import code_tokens, header_end
from leansieve.system.storage import digest

Clause = tuple[str, ...]
"""A binder's type or the conclusion. A variable is `$` and its name."""

_SPELLINGS = {
    "Nat": "ℕ",
    "Int": "ℤ",
    "Rat": "ℚ",
    "Real": "ℝ",
    "Complex": "ℂ",
    "pi": "π",
    "√": "sqrt",
    "<=": "≤",
    ">=": "≥",
    "!=": "≠",
    "->": "→",
    "<->": "↔",
    "/\\": "∧",
    "\\/": "∨",
    "λ": "fun",
    "↦": "=>",
    "in": "∈",
    "forall": "∀",
    "exists": "∃",
    "Not": "¬",
    "!": "factorial",
    "NNReal": "ℝ",
    "PNat": "ℕ",
}
_NUMBER_TYPES = frozenset("ℕℤℚℝℂ")
_SILENT = frozenset("()↑")
_FLIPPED = {">": "<", "≥": "≤"}
_CONNECTIVES = frozenset({"∧", "∨", "→", "↔", ",", "¬", "=>", "="})


def target_of(source: str) -> Theorem | None:
    found = theorems(source)
    return found[-1] if found and found[-1].signature else None


def clauses_of(theorem: Theorem) -> list[Clause]:
    """The conclusion comes last."""
    variables = set(bound_names(theorem.signature))
    words = []
    for kind, text, _ in theorem.signature:
        head, _, rest = text.rstrip("!").partition(".")
        if kind == "name" and head in variables:
            words += [f"${head}", *([rest] if rest else [])]
        else:
            # `Real.sqrt` is `sqrt` under `open Real`.
            text = text.rpartition(".")[2] if kind == "name" else text
            words.append(_SPELLINGS.get(text, text))
    return [_normal(clause) for clause in _split(words)]


def _split(words: list[str]) -> Iterator[list[str]]:
    depth = start = 0
    for index, word in enumerate(words):
        if word == ":" and depth == 0:
            yield words[index + 1 :]
            return
        if word in OPENERS:
            start = index + 1 if depth == 0 else start
            depth += 1
        elif word in CLOSERS:
            depth -= 1
            if depth == 0:
                binder = words[start:index]
                names = binder.index(":") if ":" in binder else -1
                yield from [binder[names + 1 :]] * max(names, 1)
    yield words


def _normal(words: list[str]) -> Clause:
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
        signs = [index for index, own in enumerate(run) if own in _FLIPPED]
        if len(signs) == 1 and run[0] not in ("∀", "∃"):
            run = [*run[signs[0] + 1 :], _FLIPPED[run[signs[0]]], *run[: signs[0]]]
        yield from [*run, word] if word else run
        run = []


def numbered(words: Sequence[str]) -> Clause:
    """Variables as their order of appearance in `words`."""
    order: dict[str, str] = {}
    return tuple([order.setdefault(w, f"${len(order)}") if w[0] == "$" else w for w in words])


def statement_key(source: str) -> str | None:
    """Equal for files that set the same problem in other names or layout."""
    target = target_of(source)
    if target is None:
        return None
    before = source[header_end(source) : target.start]
    helpers = theorems(before)
    definitions = [
        word.text for word in code_tokens(before[: helpers[0].start] if helpers else before)
    ]
    words = [word for clause in clauses_of(target) for word in (*clause, ";")]
    return digest(definitions if "def" in definitions else [], numbered(words))[:16]
