"""Finds today's name for a lemma, from the library's deprecations and a table of removed names."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from leansieve.lean.names import LibraryNames
from leansieve.text.lexer import Change, Token


@cache
def removed_names() -> dict[str, list[str]]:
    """Each old name's successors. `scripts/removed_names.py` writes the table."""
    text = Path(__file__).with_name("removed_names.tsv").read_text(encoding="utf-8")
    return {old: new for old, *new in map(str.split, text.splitlines())}


class Renames:
    def __init__(self, library: LibraryNames | None) -> None:
        """Without the library's names, as behind a server, the table is taken at its word."""
        self._library = library

    def _exists(self, name: str) -> bool:
        return name in self._library.declared if self._library else name not in removed_names()

    def successor(self, name: str) -> str | None:
        """The nearest that exists and is not deprecated: a lemma may be renamed several times."""
        deprecated = self._library.deprecated if self._library else {}
        chain = [name]
        for old in chain:
            for new in (*removed_names().get(old, ()), deprecated.get(old)):
                if new and new not in chain:
                    if self._exists(new) and new not in deprecated:
                        return new
                    chain.append(new)
        return None

    def changes(
        self, words: Sequence[Token], namespaces: Sequence[str], only_missing: bool
    ) -> Iterator[Change]:
        """A name that exists may be deprecated, or may since have gone to another lemma."""
        prefixes = ["", *(f"{namespace}." for namespace in namespaces)]
        for word in words:
            parts = word.text.split(".") if word.kind == "name" else []
            # The rest of the word is fields, as in `le_div_iff.mpr`.
            for head in (".".join(parts[:count]) for count in range(len(parts), 0, -1)):
                names = [prefix + head for prefix in prefixes]
                exists = self._library is not None and any(map(self._exists, names))
                if exists and only_missing:
                    break
                if new := next(filter(None, map(self.successor, names)), None):
                    yield Change(word.start, word.start + len(head), new)
                if new or exists:
                    break

    def field_changes(self, words: Sequence[Token], missing: str) -> Iterator[Change]:
        """For `h.old`, once Lean has said which lemma that would have been."""
        namespace, _, old = missing.rpartition(".")
        new_namespace, _, new = (self.successor(missing) or "").rpartition(".")
        for word in words if new and namespace == new_namespace else ():
            parts = word.text.split(".")
            if word.kind == "name" and old in parts:
                renamed = ".".join(new if part == old else part for part in parts)
                yield Change(word.start, word.end, renamed)
