"""The lines of a file as the model reads them, each with its line number in the source."""

from collections import Counter

from ..syntax.lexer import Token, blank, code_tokens, header_end, without_comments
from .config import EncodingConfig
from .naming import standard_names

# A byte-level tokenizer spends up to three tokens on each of these.
_SYMBOLS = {
    "->": "→",
    "<->": "iff",
    "↔": "iff",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "←": "<-",
    "∧": "and",
    "/\\": "and",
    "∨": "or",
    "\\/": "or",
    "¬": "not",
    "∀": "forall",
    "∃": "some",
    "⟨": "<<",
    "⟩": ">>",
    "∣": "dvd",
    "∈": "in",
    "∉": "notin",
    "↦": "=>",
    "λ": "fun",
    "ℕ": "Nat",
    "ℤ": "Int",
    "ℚ": "Rat",
    "ℝ": "Real",
    "ℂ": "Complex",
    "∑": "sum",
    "∏": "prod",
    "⊢": "goal",
    "↑": "up",
    "∘": "after",
    "√": "sqrt",
    "⊆": "subset",
    "∫": "integral",
}
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


def model_lines(source: str, config: EncodingConfig) -> list[tuple[int, str]]:
    source = source.replace("\r\n", "\n")
    if config.strip_header:
        end = header_end(source)
        source = blank(source[:end]) + source[end:]
    if config.compact:
        return _compact_lines(source, config.standard_names)
    if config.strip_comments:
        source = without_comments(source)
    numbered = enumerate(source.split("\n"), 1)
    return [(number, line.rstrip()) for number, line in numbered if line.strip()]


def _compact_lines(source: str, rename: bool) -> list[tuple[int, str]]:
    words = _without_unused_names(list(code_tokens(source)))
    names = standard_names(source, words) if rename else {}
    lines: list[tuple[int, list[str]]] = []
    indents: list[int] = []
    number, previous = 1, Token("symbol", "", 0)
    for word in words:
        number += source.count("\n", previous.start, word.start)
        if not lines or source.find("\n", previous.end, word.start) >= 0:
            column = word.start - source.rfind("\n", 0, word.start)
            indents = [indent for indent in indents if indent < column] + [column]
            lines.append((number, [" " * len(indents)]))
        elif word.kind != "number" or previous.kind != "symbol":
            # One space before every name keeps its token the same wherever it stands.
            lines[-1][1].append(" ")
        head, dot, rest = word.text.partition(".")
        text = (names.get(head, head) + dot + rest).replace("\n", " ").translate(_SUBSCRIPTS)
        lines[-1][1].append(_SYMBOLS.get(text, text))
        previous = word
    return [(number, "".join(parts)) for number, parts in lines]


def _without_unused_names(words: list[Token]) -> list[Token]:
    """A theorem's name that nothing mentions costs tokens, and betrays its data set."""
    uses = Counter(word.text.rpartition(".")[2] for word in words if word.kind == "name")
    return [
        word
        for index, word in enumerate(words)
        if not (
            index
            and words[index - 1].text in ("theorem", "lemma")
            and uses[word.text.rpartition(".")[2]] == 1
        )
    ]
