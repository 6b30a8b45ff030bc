"""Finds the theorems and definitions of a Lean file from its tokens alone.

Good enough to build prompts, mutants and look-alike reports. It never decides a strict label.
"""

from dataclasses import dataclass
from functools import lru_cache

from ...text.brackets import depths
from ...text.lexer import Token, code_tokens, texts_of
from ..claims.binders import LOCAL_DEFINITIONS
from .commands import DEFINITION_WORDS, THEOREM_WORDS, Command, commands

_GAPS = frozenset({"sorry", "admit"})


@dataclass(frozen=True)
class Declaration:
    keyword: str
    name: str | None
    """With its namespaces; None for an example, and for an instance that has none."""
    start: int
    signature: tuple[Token, ...]
    """Binders and claim: what stands between the name and the proof."""
    signature_end: int
    proof: tuple[Token, ...]
    """From the `:=`, the `where` or the first `|` on."""

    @property
    def end(self) -> int:
        return self.proof[-1].end if self.proof else self.signature_end

    @property
    def short_name(self) -> str | None:
        return self.name and self.name.rpartition(".")[2]

    @property
    def is_theorem(self) -> bool:
        return self.keyword in THEOREM_WORDS

    @property
    def is_cut_off(self) -> bool:
        """It ends where its proof would begin, as published statements often do."""
        return self.keyword != "opaque" and texts_of(self.proof[:3]) in ([], [":="], [":=", "by"])

    @property
    def is_open(self) -> bool:
        return self.is_cut_off or any(word.text in _GAPS for word in self.proof)


@lru_cache(maxsize=8)
def declarations(source: str) -> list[Declaration]:
    found: list[Declaration] = []
    scopes: list[str] = []
    for command in commands(source):
        if command.keyword in ("namespace", "section", "mutual"):
            name = command.texts[command.keyword_index + 1 :][:1]
            scopes.append("".join(name) if command.keyword == "namespace" else "")
        elif command.keyword == "end" and scopes:
            scopes.pop()
        elif command.keyword in THEOREM_WORDS | DEFINITION_WORDS:
            found.append(_declaration(source, command, scopes))
    return found


def theorems(source: str) -> list[Declaration]:
    return [declaration for declaration in declarations(source) if declaration.is_theorem]


def _qualified(scopes: list[str], name: str) -> str:
    if name.startswith("_root_."):
        return name.removeprefix("_root_.")
    return ".".join([*filter(None, scopes), name])


def _declaration(source: str, command: Command, scopes: list[str]) -> Declaration:
    words = list(command.words[command.keyword_index :])
    following = words[1] if len(words) > 1 else Token("symbol", "", 0)
    is_named = command.keyword != "example" and (
        command.keyword != "instance" or following.kind == "name"
    )
    first = min(1 + is_named, len(words))
    split = first + _signature_length(source, words[first:])
    return Declaration(
        command.keyword,
        _qualified(scopes, following.text) if is_named else None,
        words[0].start,
        tuple(words[first:split]),
        words[split - 1].end,
        tuple(words[split:]),
    )


def _signature_length(source: str, words: list[Token]) -> int:
    """A claim may itself hold `:=`, inside brackets or after a `let`."""
    pending, matches = 0, False
    for index, (word, depth) in enumerate(zip(words, depths(texts_of(words)), strict=True)):
        if depth > 0:
            continue
        pending += word.text in LOCAL_DEFINITIONS
        matches |= word.text in ("match", "fun")
        if word.text == "where":
            return index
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


def mentions_sorry(source: str) -> bool:
    return any(token.text in _GAPS for token in code_tokens(source))
