"""Gives the names that a file binds standard spellings, by role and order of appearance.

The model then need not learn that `h`, `hyp` and `h₁` are alike, and each costs one token.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from .brackets import length_before
from .lexer import Token, texts_of

_SPELLINGS = {
    "value": ["A", "B", "C", "D", "E", "F", "G"],
    "fact": ["P", "Q", "R", "S", "T", "U", "V", "W"],
    "introduced": ["K", "L", "M", "N", "O", "X", "Y", "Z"],
    "declared": ["foo", "bar", "baz"],
}
_DECLARES = frozenset({"def", "abbrev", "inductive", "structure", "theorem", "lemma"})
_BINDS_VALUES = frozenset({"∀", "∃", "∑", "∏", "∫"})
_INTRODUCES = frozenset({
    *("intro", "intros", "rintro", "funext", "ext", "fun", "λ", "have", "let", "set", "obtain"),
    *("suffices", "by_cases", "by_contra", "with", "rename_i", "next", "|", "case"),
})  # fmt: skip
_IN_PATTERN = frozenset("⟨⟩,|()-") | {"::"}
_KEYWORDS = frozenset(
    {"_", "rfl", "at", "by", "with", "in", "from", "then", "else", "true", "false"}
)
_IN_FACT = frozenset("=<>≤≥≠∣∈∉∧∨¬↔∀∃") | {"<=", ">=", "/\\", "\\/", "<->"}


def standard_names(source: str, words: Sequence[Token]) -> dict[str, str]:
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, role in _bindings(source, words):
        if name not in names and name not in _KEYWORDS and "." not in name:
            lap, place = divmod(counts[role], len(_SPELLINGS[role]))
            names[name] = _SPELLINGS[role][place] + (str(lap) if lap else "")
            counts[role] += 1
    return names


def _bindings(source: str, words: Sequence[Token]) -> Iterator[tuple[str, str]]:
    values: set[str] = set()
    for index, word in enumerate(words[:-1]):
        if word.text in _DECLARES:
            if words[index + 1].kind == "name":
                yield words[index + 1].text, "declared"
        elif word.text in ("(", "{", "⦃") or word.text in _BINDS_VALUES:
            end = index + 1
            while end < min(len(words) - 1, index + 30) and words[end].kind == "name":
                end += 1
            if word.text in _BINDS_VALUES or words[end].text == ":":
                is_fact = word.text not in _BINDS_VALUES and _is_fact(
                    words[end + 1 : end + 80], values
                )
                for name in words[index + 1 : end]:
                    yield name.text, "fact" if is_fact else "value"
                    if [w.text for w in words[end + 1 : end + 2]] == ["Prop"]:
                        values.add(name.text)
        elif word.text in _INTRODUCES:
            yield from ((name, "introduced") for name in _pattern(source, words, index))


def _is_fact(type_words: Sequence[Token], propositions: set[str]) -> bool:
    texts = texts_of(type_words)
    inside = texts[: length_before(texts, pairs="(){}")]
    return any(text in _IN_FACT or text in propositions for text in inside)


def _pattern(source: str, words: Sequence[Token], index: int) -> list[str]:
    """The names after a tactic such as `intro`, or between a case's constructor and its `=>`."""
    names, previous, stop = [], words[index], ""
    for word in words[index + 1 : index + 40]:
        if "\n" in source[previous.end : word.start] or word.text in ("by", "from", "in"):
            break
        if word.kind != "name" and word.text not in _IN_PATTERN and word.text not in ".+1":
            stop = word.text
            break
        names += [word.text] if word.kind == "name" else []
        previous = word
    if words[index].text not in ("|", "case"):
        return [] if words[index].text == "with" and stop in ("=>", ":=") else names
    is_constructor = len(names) > 0 and len(names[0]) > 2
    return names[is_constructor:] if stop == "=>" else []
