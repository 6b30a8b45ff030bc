"""Finds the theorems of a Lean file from its tokens alone.

Good enough to build prompts, mutants and look-alike reports. It never decides a strict label.
"""

from dataclasses import dataclass
from functools import lru_cache

from .binders import LOCAL_DEFINITIONS
from .brackets import depths
from .header import bare_code, header_end, imports_end
from .lexer import Token, code_tokens, texts_of

THEOREM_WORDS = frozenset({"theorem", "lemma", "example"})
_COMMAND_WORDS = THEOREM_WORDS | {
    *("def", "abbrev", "structure", "inductive", "namespace", "section", "end", "variable"),
    *("axiom", "noncomputable", "private", "protected", "macro", "notation", "mutual"),
    *("#check", "#eval", "#print", "#exit"),
}
_COMMANDS_AT_MARGIN = frozenset({"open", "set_option", "instance", "class", "attribute", "@"})


@dataclass(frozen=True)
class Theorem:
    name: str | None
    """With its namespaces; None for an example."""
    start: int
    signature: tuple[Token, ...]
    """Binders and claim: what stands between the name and the proof."""
    signature_end: int
    proof: tuple[Token, ...]
    """From the `:=`, or the first `|`, on."""

    @property
    def end(self) -> int:
        return self.proof[-1].end if self.proof else self.signature_end


@lru_cache(maxsize=8)  # One row is asked about several times in a row.
def theorems(source: str) -> list[Theorem]:
    words = list(code_tokens(source))
    found: list[Theorem] = []
    scopes: list[str] = []
    for index, word in enumerate(words):
        following = words[index + 1].text if index + 1 < len(words) else ""
        if word.text in ("namespace", "section", "mutual"):
            scopes.append(following if word.text == "namespace" else "")
        elif word.text == "end" and scopes:
            scopes.pop()
        elif word.text in THEOREM_WORDS:
            name = None if word.text == "example" else _qualified(scopes, following)
            found.append(_theorem(source, words, index, name))
    return found


def _qualified(scopes: list[str], name: str) -> str:
    if name.startswith("_root_."):
        return name.removeprefix("_root_.")
    return ".".join([*filter(None, scopes), name])


def _theorem(source: str, words: list[Token], index: int, name: str | None) -> Theorem:
    first = min(index + (1 if name is None else 2), len(words))
    last = first
    while last < len(words) and not _starts_command(source, words[last]):
        last += 1
    split = first + _signature_length(source, words[first:last])
    return Theorem(
        name,
        words[index].start,
        tuple(words[first:split]),
        words[split - 1].end,
        tuple(words[split:last]),
    )


def _starts_command(source: str, word: Token) -> bool:
    at_margin = source[word.start - 1 : word.start] == "\n"
    return word.text in _COMMAND_WORDS or (word.text in _COMMANDS_AT_MARGIN and at_margin)


def _signature_length(source: str, words: list[Token]) -> int:
    """A claim may itself hold `:=`, inside brackets or after a `let`."""
    pending, matches = 0, False
    for index, (word, depth) in enumerate(zip(words, depths(texts_of(words)), strict=True)):
        if depth > 0:
            continue
        pending += word.text in LOCAL_DEFINITIONS
        matches |= word.text in ("match", "fun")
        if word.text == ":=":
            if not pending:
                return index
            pending -= 1
        elif word.text == "|" and not matches and source[word.end : word.end + 1] == " ":
            before = source[source.rfind("\n", 0, word.start) + 1 : word.start]
            if not before.strip() and "=>" in source[word.end :].partition("\n")[0]:
                return index
    return len(words)


def claims_of(source: str) -> list[list[str]]:
    return [texts_of(theorem.signature) for theorem in theorems(source)]


def opening(source: str) -> str | None:
    """The file through its last theorem's `:= by`, ready for a proof; None without a theorem."""
    found = theorems(source)
    return source[: found[-1].signature_end] + " := by" if found else None


def statement_of(source: str) -> str | None:
    """The file with its last theorem's proof replaced by `sorry`."""
    start = opening(source)
    return None if start is None else start + " sorry\n"


def with_context(code: str, statement: str) -> str:
    """A prover's code, after the header and the definitions that it left out of `statement`."""
    if imports_end(code):
        return code
    found = theorems(statement)
    before = statement[: found[-1].start] if found else statement
    context, header = bare_code(before), statement[: header_end(statement)]
    if context and " ".join(context.split()[:2]) not in bare_code(code):
        # Up to its last word of code: the theorem's docstring may follow.
        header = before[: list(code_tokens(before))[-1].end]
    return f"{header.rstrip()}\n\n{code}".lstrip("\n")


def mentions_sorry(source: str) -> bool:
    return any(token.text in ("sorry", "admit") for token in code_tokens(source))
