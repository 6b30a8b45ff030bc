"""Search as a source of training rows."""

from collections import Counter
from collections.abc import Iterable, Iterator

from leansieve.lean.project import prepared_options
from leansieve.pipeline.source_files import without_look_alikes
from leansieve.pipeline.workspace import Workspace
from leansieve.recipes.schema import Source
from leansieve.records import Row, read_records, write_records
from leansieve.search.job import prove
from leansieve.sources.problems import problem_rows
from leansieve.sources.reading import chosen, source_rows
from leansieve.sources.statements import informal_text
from leansieve.syntax.files.old_spellings import migrate_syntax


def searched_rows(
    work: Workspace, name: str, source: Source, dropped: Counter[str]
) -> Iterator[Row]:
    """The rows of a `search` source. Look-alikes go first, so that no search is spent on them."""
    folder = f"data/sources/{name}.search"
    statements, found = work / f"{folder}/statements.jsonl", work / f"{folder}/found.jsonl"
    write_records(statements, statements_to_search(name, source, work.recipe.seed, dropped))
    report = without_look_alikes(work, statements, statements, f"{folder}/matches.jsonl")
    dropped.update(report["dropped"])
    prove(
        statements,
        work / f"{folder}/proofs.jsonl",
        prepared_options(work.recipe.lean),
        search=work.recipe.search,
        goals=found if source.gives == "goals" else None,
        attempts=None if source.gives == "goals" else found,
    )
    return read_records(found)


def statements_to_search(
    name: str, source: Source, seed: int, dropped: Counter[str]
) -> Iterable[Row]:
    if source.path is None:
        builtin = source.model_copy(update={"kind": "builtin"})
        return (row for row in source_rows(name, builtin, seed, dropped) if "lean" not in row)
    rows = chosen(problem_rows(source.path), source, seed, lambda row: row["statement"])
    return (_named(row, name, source) for row in rows)


def _named(row: Row, name: str, source: Source) -> Row:
    text = migrate_syntax(row["statement"]) if source.migrate_syntax else row["statement"]
    return row | {
        "id": f"{name}/{row['id']}",
        "statement": text,
        "source": row.get("source") or name,
        "informal": informal_text(dict(row), text),
    }
