"""One entry point for every kind of source that a recipe can name."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from leansieve.lean.verdict import OCCASIONAL_FIELDS
from leansieve.recipes.schema import Source
from leansieve.records import Json, Row, read_raw
from leansieve.records.columns import renamed_columns, with_our_fields
from leansieve.records.row import without
from leansieve.records.schema import checked
from leansieve.sources.builtin import BENCHMARK_FILE, builtin_rows
from leansieve.sources.catalog import MINIF2F_KINDS
from leansieve.sources.corpora import CONVERTERS
from leansieve.sources.goedel_results import goedel_results
from leansieve.sources.hub import corpus_rows
from leansieve.sources.statements import as_statement, statement_rows
from leansieve.syntax.files.goals import goals_of
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.system import LeansieveError, digest
from leansieve.system.on_disk import KeySet

_TEXTS: tuple[Literal["lean", "statement"], ...] = ("lean", "statement")
LABEL_FIELDS = (
    *("valid", "outcome", "error", "error_line", "error_kind", "parses", "seconds"),
    *("toolchain", "backend", "checks", *OCCASIONAL_FIELDS),
)


def source_rows(name: str, source: Source, seed: int, dropped: Counter[str]) -> Iterator[Row]:
    """Records whose ids begin with `name`. One without `lean` is a statement to attempt."""
    for row in checked(_unique(source, seed, dropped), required=()):
        row = row | {"id": f"{name}/{row['id']}", "source": row.get("source") or name}
        if row.get("parent") is not None:
            row["parent"] = f"{name}/{row['parent']}"
        changed = False
        # A published proof is migrated later, with Lean at hand to confirm the rewrite.
        if source.migrate_syntax or (source.is_migrated and "lean" not in row):
            for field in (field for field in _TEXTS if row.get(field)):
                changed |= (migrated := migrate_syntax(row[field])) != row[field]
                row[field] = migrated
        # A label is about the exact text that Lean saw.
        yield without_label(row) if source.relabel or source.is_migrated or changed else row


def without_label(row: Row) -> Row:
    return without(row, LABEL_FIELDS)


def _unique(source: Source, seed: int, dropped: Counter[str]) -> Iterator[tuple[str, Json]]:
    """A corpus may repeat a name or a whole row; in the user's own file that is an error."""
    texts, names = KeySet(), KeySet()
    for place, row in _rows(source, seed, dropped):
        if source.kind in CONVERTERS:
            content = digest(row["id"], row.get("lean"), row.get("statement"))
            if not texts.add(content):
                dropped["repeated row"] += 1
                continue
            if not names.add(row["id"]):
                row["id"] += f"-{content[:8]}"
        yield place, row


def _rows(source: Source, seed: int, dropped: Counter[str]) -> Iterator[tuple[str, Json]]:
    def wanted(rows: Iterable[tuple[str, Json]]) -> Iterable[tuple[str, Json]]:
        return chosen(rows, source, seed, lambda placed: placed[1])

    if source.kind in CONVERTERS:
        for place, raw in wanted(corpus_rows(source)):
            try:
                yield from [(place, row) for row in CONVERTERS[source.kind](raw, dropped)]
            except (TypeError, AttributeError):
                raise LeansieveError(
                    f"{place}: a column has the wrong type for {source.kind}"
                ) from None
    elif source.kind == "builtin":
        problems = groupby(builtin_rows(source.instances, seed), lambda row: row["problem"])
        for proofs in chosen((list(rows) for _, rows in problems), source, seed, lambda rows: rows):
            shared = {key: proofs[0][key] for key in ("statement", "problem", "group", "family")}
            yield shared["problem"], {"id": shared["problem"], **shared}
            yield from ((row["id"], row) for row in proofs)
    elif source.kind == "goedel-results" and source.path:
        yield from wanted(goedel_results(source.path, dropped))
    elif source.kind == "records" and source.path:
        for place, row in wanted(read_raw(source.path, list(source.fields.values()))):
            attempt = with_our_fields(place, row, source.fields)
            # Statements are also published under `code`, or beside an empty `proof`.
            is_attempt = row.get("lean") is not None or (
                attempt.get("lean") and not _is_only_stated(attempt["lean"])
            )
            stated = renamed_columns(place, row, source.fields)
            yield place, attempt if is_attempt else as_statement(stated, place)
    else:
        raise LeansieveError(f"{source.kind} is a benchmark: it belongs in [decontam.against]")


def _is_only_stated(source: str) -> bool:
    return any(goal.is_open and len(goal.proof) <= 3 for goal in goals_of(source))


def benchmark_rows(source: Source) -> Iterator[Row]:
    """The statements that training must stay away from."""
    if source.kind in MINIF2F_KINDS and not _is_lean(source.path):
        rows = (as_statement(row, place) for place, row in corpus_rows(source))
    elif path := BENCHMARK_FILE if source.kind == "builtin-benchmark" else source.path:
        rows = (row for _, row in statement_rows(path))
    else:
        raise LeansieveError(f"a {source.kind} benchmark needs a `path`")
    for number, row in enumerate(rows, 1):
        name = row["id"] or number
        yield {"id": name, "statement": row["statement"], "informal": row["informal"]}


def _is_lean(path: Path | None) -> bool:
    return path is not None and (path.suffix == ".lean" or any(path.rglob("*.lean")))


Item = TypeVar("Item")


def chosen(
    items: Iterable[Item], source: Source, seed: int, content: Callable[[Item], Any]
) -> Iterable[Item]:
    """By a hash of the content, so that a larger sample holds the smaller one and its labels."""
    items = islice(items, source.limit)
    if source.sample is None:
        return items
    drawn = heapq.nsmallest(
        source.sample, enumerate(items), key=lambda pair: digest(seed, content(pair[1]))
    )
    return (item for _, item in sorted(drawn, key=lambda pair: pair[0]))
