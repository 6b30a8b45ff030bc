"""Carries proofs that an older Lean and Mathlib accepted over to this one."""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from leansieve.gen.migration.obsolete_steps import obsolete_step
from leansieve.gen.migration.renames import Renames
from leansieve.lean.backends.choosing import toolchain_for
from leansieve.lean.labelling import LabelSummary, label_with
from leansieve.lean.names import library_names
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.records import Fields, Row
from leansieve.syntax.claims.binders import bound_names
from leansieve.syntax.files.declarations import claims_of, theorems
from leansieve.syntax.files.old_spellings import big_operators, margins, migrate_syntax
from leansieve.system import FileName, LeansieveError, first_line, note
from leansieve.text.header import imports_of, open_namespaces
from leansieve.text.lexer import Change, Token, applied

_MAX_CHECKS = 8
_MISSING_FIELD = re.compile(r"environment does not contain [`'](\S+?)[`'](?:[\s,]|$)")


def migrate(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    cache: bool = True,
    shard: tuple[int, int] = (0, 1),
    fields: Fields = None,
) -> LabelSummary:
    """As `label`, but a failing proof is rewritten for this library, if Lean then accepts it."""
    options = options or LeanOptions()
    return label_with(Migrator(options), "migrate", source, out, options, cache, shard, fields)


@dataclass(frozen=True)
class _Draft:
    lean: str
    renamed: dict[str, str] = field(default_factory=dict)

    def changed(self, changes: Iterable[Change]) -> "_Draft":
        changes = sorted(changes)
        # A pure insertion is recorded by the line that it indents.
        pairs = {self.lean[start:end].strip(): new for start, end, new in changes if start < end}
        for start, _, new in [change for change in changes if change.start == change.end][:1]:
            line = self.lean[start:].partition("\n")[0]
            pairs[line] = new + line
        return _Draft(applied(self.lean, changes), self.renamed | pairs)


class Migrator:
    def __init__(self, options: LeanOptions) -> None:
        self._options = options
        self._renames: dict[str, Renames] = {}
        self._lock = threading.Lock()

    def __call__(self, row: Row, check: Check) -> Row:
        attempt = Attempt.of(row)
        verdict = check(attempt)
        has_old_statement = attempt.statement and any(big_operators(attempt.statement))
        if verdict.outcome == "error" or (has_old_statement and not verdict.valid):
            if attempt.statement:
                attempt = replace(attempt, statement=migrate_syntax(attempt.statement))
            if found := self._accepted_draft(attempt, verdict, check):
                draft, accepted = found
                row = row | {"lean": draft.lean, "renamed": draft.renamed or {"in": "∈"}}
                row |= {"statement": attempt.statement or ""} if has_old_statement else {}
                return accepted.written_into(row)
        return verdict.written_into(row)

    def _accepted_draft(
        self, attempt: Attempt, verdict: Verdict, check: Check
    ) -> tuple[_Draft, Verdict] | None:
        """First all that is sure to be out of date, then one failing place after another."""
        renames, namespaces = self.renames_for(attempt.lean), open_namespaces(attempt.lean)
        draft = _Draft(attempt.lean).changed(big_operators(attempt.lean))
        draft = draft.changed(margins(draft.lean))
        draft = draft.changed(renames.changes(_proof_words(draft.lean), namespaces, True))
        claims, tried = claims_of(migrate_syntax(attempt.lean)), set[str]()
        while (
            draft.lean not in tried and len(tried) < _MAX_CHECKS and claims_of(draft.lean) == claims
        ):
            tried.add(draft.lean)
            verdict = check(replace(attempt, lean=draft.lean))
            if verdict.outcome != "error":
                break
            draft = draft.changed(_mending(draft.lean, verdict, renames, namespaces))
        return (draft, verdict) if verdict.valid else None

    def changes_for(self, source: str, verdict: Verdict) -> list[Change]:
        """For a file that fails: all that is sure to be out of date, or else its failing place."""
        renames, namespaces = self.renames_for(source), open_namespaces(source)
        return (
            list(big_operators(source))
            or list(margins(source))
            or list(renames.changes(_proof_words(source), namespaces, only_missing=True))
            or list(_mending(source, verdict, renames, namespaces))
        )

    def renames_for(self, source: str) -> Renames:
        imports = imports_of(source)
        with self._lock:
            if imports not in self._renames:
                names = None
                try:
                    if toolchain := toolchain_for(self._options):
                        names = library_names(toolchain, imports, self._options.memory_mb)
                except LeansieveError as error:
                    note(f"Renaming without the library's deprecations: {first_line(error)}")
                self._renames[imports] = Renames(names)
            return self._renames[imports]


def _proof_words(source: str) -> list[Token]:
    """Never a claim or a definition, where another name could mean another thing."""
    words = []
    for theorem in theorems(source):
        local = set(bound_names(theorem.signature + theorem.proof))
        words += [word for word in theorem.proof if word.text not in local]
    return words


def _mending(
    source: str, verdict: Verdict, renames: Renames, namespaces: list[str]
) -> Iterable[Change]:
    words = _proof_words(source)
    if missing := _MISSING_FIELD.search(verdict.error or ""):
        return renames.field_changes(words, missing[1])
    line = (verdict.error_line or 0) - 1
    failing = [word for word in words if source.count("\n", 0, word.start) == line]
    renamed = list(renames.changes(failing, namespaces, only_missing=False))
    return list(obsolete_step(source, verdict)) or renamed
