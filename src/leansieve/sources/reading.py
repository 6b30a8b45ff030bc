"""One entry point for every kind of source that a recipe can name."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from leansieve.errors import LeansieveError
from leansieve.recipes.schema import Source
from leansieve.records import Row, read_raw
from leansieve.records.schema import checked
from leansieve.seen import Seen
from leansieve.sources.builtin import BENCHMARK_FILE, builtin_rows
from leansieve.sources.catalog import MINIF2F_KINDS
from leansieve.sources.corpora import CONVERTERS
from leansieve.sources.goedel_results import goedel_results
from leansieve.sources.hub import corpus_rows
from leansieve.sources.statements import as_statement, migrate_syntax, statement_rows
from leansieve.storage import digest

LABEL_FIELDS = (
    *("valid", "outcome", "error", "error_line", "parses", "seconds"),
    *("toolchain", "backend", "checks"),
)


def source_rows(name: str, source: Source, seed: int, dropped: Counter[str]) -> Iterator[Row]:
    """Records whose ids begin with `name`. One without `lean` is a statement to attempt."""
    for row in checked(_unique(source, seed, dropped), required=()):
        row = row | {"id": f"{name}/{row['id']}", "source": row.get("source") or name}
        if row.get("parent") is not None:
            row["parent"] = f"{name}/{row['parent']}"
        changed = False
        for field in ("lean", "statement") if source.migrate_syntax else ():
            if row.get(field):
                changed |= (migrated := migrate_syntax(row[field])) != row[field]
                row[field] = migrated
        # A label is about the exact text that Lean saw.
        yield (
            {k: v for k, v in row.items() if k not in LABEL_FIELDS}
            if source.relabel or changed
            else row
        )


def _unique(source: Source, seed: int, dropped: Counter[str]) -> Iterator[tuple[str, Row]]:
    """A corpus may repeat a name or a whole row; in the user's own file that is an error."""
    texts, names = Seen(), Seen()
    for place, row in _rows(source, seed, dropped):
        if source.kind in CONVERTERS:
            content = digest(row["id"], row.get("lean"), row.get("statement"))
            if not texts.add(content):
                dropped["repeated row"] += 1
                continue
            if not names.add(row["id"]):
                row["id"] += f"-{content[:8]}"
        yield place, row


def _rows(source: Source, seed: int, dropped: Counter[str]) -> Iterator[tuple[str, Row]]:
    if source.kind in CONVERTERS:
        for place, raw in islice(corpus_rows(source), source.limit):
            try:
                yield from [(place, row) for row in CONVERTERS[source.kind](raw, dropped)]
            except (TypeError, AttributeError):
                raise LeansieveError(
                    f"{place}: a column has the wrong type for {source.kind}"
                ) from None
    elif source.kind == "builtin":
        problems: set[str] = set()
        for row in builtin_rows(source.instances, seed):
            if row["problem"] not in problems:
                if len(problems) == source.limit:
                    return
                problems.add(row["problem"])
                shared = {key: row[key] for key in ("statement", "problem", "group", "family")}
                yield row["problem"], {"id": row["problem"], **shared}
            yield row["id"], row
    elif source.kind == "goedel-results" and source.path:
        yield from islice(goedel_results(source.path, dropped), source.limit)
    elif source.kind == "records" and source.path:
        for place, row in islice(read_raw(source.path), source.limit):
            yield place, row if row.get("lean") is not None else as_statement(row, place)
    else:
        raise LeansieveError(f"{source.kind} is a benchmark: it belongs in [decontam.against]")


def benchmark_rows(source: Source) -> Iterator[Row]:
    """The statements that training must stay away from."""
    if source.kind in MINIF2F_KINDS and not _is_lean(source.path):
        rows = (as_statement(row, place) for place, row in corpus_rows(source))
    elif path := BENCHMARK_FILE if source.kind == "builtin-benchmark" else source.path:
        rows = (row for _, row in statement_rows(path))
    else:
        raise LeansieveError(f"a {source.kind} benchmark needs a `path`")
    for number, row in enumerate(rows, 1):
        yield {
            "id": row["id"] or number,
            "statement": row["statement"],
            "informal": row["informal"],
        }


def _is_lean(path: Path | None) -> bool:
    return path is not None and (path.suffix == ".lean" or any(path.rglob("*.lean")))
