"""The lines of a file as the model reads them, each with its line number in the source."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from .header import without_header
from .lexer import Token, code_tokens, without_comments
from .lines import lines_of
from .standard_names import standard_names

_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_PLAIN_WORDS = {
    "->": "→", "<->": "iff", "↔": "iff", "≤": "<=", "≥": ">=", "≠": "!=", "←": "<-", "∧": "and",
    "/\\": "and", "∨": "or", "\\/": "or", "¬": "not", "∀": "forall", "∃": "some", "⟨": "<<",
    "⟩": ">>", "∣": "dvd", "∈": "in", "∉": "notin", "↦": "=>", "λ": "fun", "ℕ": "Nat", "ℤ": "Int",
    "ℚ": "Rat", "ℝ": "Real", "ℂ": "Complex", "∑": "sum", "∏": "prod", "⊢": "goal", "↑": "up",
    "∘": "after", "√": "sqrt", "⊆": "subset", "∫": "integral",
}  # fmt: skip
"""For a byte-level tokenizer, which spends up to three tokens on a symbol. Shipped models were
trained on exactly these."""


def respelled_lines(
    source: str, strip_header: bool, strip_comments: bool, compact: bool, rename: bool
) -> list[tuple[int, str]]:
    source = source.replace("\r\n", "\n")
    source = without_header(source) if strip_header else source
    if compact:
        return list(_compact_lines(source, rename))
    numbered = enumerate((without_comments(source) if strip_comments else source).split("\n"), 1)
    return [(number, line.rstrip()) for number, line in numbered if line.strip()]


def _compact_lines(source: str, rename: bool) -> Iterator[tuple[int, str]]:
    words = _without_unused_names(list(code_tokens(source)))
    names = standard_names(source, words) if rename else {}
    indents: list[int] = []
    for number, column, span in lines_of(source, words):
        indents = [indent for indent in indents if indent < column] + [column]
        parts, previous = [" " * len(indents)], ""
        for kind, text, _ in words[span.start : span.stop]:
            # One space before every name keeps its token the same wherever it stands.
            gap = " " if previous and (previous, kind) != ("symbol", "number") else ""
            head, dot, rest = text.partition(".")
            text = (names.get(head, head) + dot + rest).replace("\n", " ").translate(_SUBSCRIPTS)
            parts.append(gap + _PLAIN_WORDS.get(text, text))
            previous = kind
        yield number, "".join(parts)


def _without_unused_names(words: list[Token]) -> list[Token]:
    """A theorem's name that nothing mentions costs tokens, and betrays its data set."""
    uses = Counter(word.text.rpartition(".")[2] for word in words if word.kind == "name")
    names = (name for word, name in pairwise(words) if word.text in ("theorem", "lemma"))
    unused = {name for name in names if uses[name.text.rpartition(".")[2]] == 1}
    return [word for word in words if word not in unused]
