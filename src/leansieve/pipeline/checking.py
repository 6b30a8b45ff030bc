"""The two stages that run Lean. The verdict store keeps `label` from repeating `mutate`'s checks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from leansieve.dataset.labels import kind_of, outcome_of
from leansieve.gen.migration.job import migrate
from leansieve.gen.mutants.mutating import mutants_of_all
from leansieve.gen.retrieval import ProofIndex, solved_theorem
from leansieve.heuristic.simulation.lemmas import cited_names
from leansieve.lean.backends.choosing import toolchain_for
from leansieve.lean.labelling import label
from leansieve.lean.names import lemma_signatures, library_names
from leansieve.lean.project import prepared_options
from leansieve.pipeline import workspace as files
from leansieve.pipeline.data import Result
from leansieve.pipeline.workspace import Workspace
from leansieve.recipes import Recipe
from leansieve.records import Row, group_of, rows_in, write_records
from leansieve.system import LeansieveError, tracked
from leansieve.system.storage import write_text
from leansieve.text.header import imports_of

Rows = Callable[[], Iterable[Row]]
_CITING_ROWS = 100_000
_INCIDENTAL = ("seconds", "checks", "goals", "error_column", "accepted_lines")


def is_generated(row: Row) -> bool:
    return row.get("prover") in ("battery", "mutant")


def _is_published(row: Row, recipe: Recipe) -> bool:
    return recipe.source_of(row["id"]).is_migrated


@contextmanager
def _checked(work: Workspace, given: Rows, made: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Lean's labels on the published proofs, which are migrated, and on all other rows."""
    published, others = work / "data/.published.jsonl", work / "data/.unlabelled.jsonl"
    fresh = chain((row for row in given() if not _is_published(row, work.recipe)), made())
    for job, path, rows in (
        (migrate, published, (row for row in given() if _is_published(row, work.recipe))),
        (label, others, fresh),
    ):
        if write_records(path, rows):
            summary = job(path, path, prepared_options(work.recipe.lean))
            if summary.environment_error and not summary.outcomes["valid"]:
                raise LeansieveError(
                    f"Lean could check nothing: {summary.environment_error}\n"
                    "Name a built Lake project with PROJECT=DIR, --project or `lean.project`."
                )
    yield lambda: rows_in(published), lambda: rows_in(others)
    published.unlink()
    others.unlink()


def is_mutated(row: Row, recipe: Recipe) -> bool:
    chosen = recipe.source_of(row["id"]).mutate
    return outcome_of(row) is None if chosen is None else chosen and row.get("valid") is not False


def _lenders(work: Workspace) -> ProofIndex | None:
    if not work.recipe.mutants.borrowed:
        return None
    rows = tracked(work.reference_rows(), "index")
    return ProofIndex.of(filter(None, (solved_theorem(row["lean"], group_of(row)) for row in rows)))


def mutate(work: Workspace) -> Result:
    """Only of proofs that Lean accepts: an edit of a broken proof fails for the wrong reason."""
    recipe, mutations, parents = work.recipe, Counter[str](), Counter[str]()

    def given() -> Iterator[Row]:
        rows = rows_in(work / files.GIVEN) if recipe.mutants.are_wanted else ()
        return (row for row in rows if is_mutated(row, recipe))

    def samples() -> Iterator[Row]:
        wanted = recipe.mutants.are_wanted and recipe.mutants.of_samples
        rows = rows_in(work / files.GENERATED) if wanted else ()
        return (row for row in rows if not is_generated(row))

    def accepted(rows: Iterable[Row]) -> Iterator[Row]:
        for row in tracked(rows, "mutate"):
            parents[row["outcome"]] += 1
            if row["valid"]:
                yield row

    def mutants(rows: Iterable[Row]) -> Iterator[Row]:
        for mutant in mutants_of_all(accepted(rows), recipe.mutants, recipe.seed, _lenders(work)):
            mutations[mutant["mutation"]] += 1
            yield mutant

    with _checked(work, given, samples) as (published, others):
        count = write_records(work / files.MUTANTS, mutants(chain(published(), others())))
    report = {"attempts": count, "parents": dict(parents), "mutations": dict(mutations)}
    return report, [work / files.MUTANTS]


def label_attempts(work: Workspace) -> Result:
    """Rows that came with a verdict keep it, and need no Lean."""
    outcomes, set_aside, toolchains = Counter[str](), Counter[str](), set()
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    migrated = 0

    def given(labelled: bool = False) -> Iterator[Row]:
        rows = rows_in(work / files.GIVEN)
        return (row for row in rows if (outcome_of(row) is not None) == labelled)

    def made() -> Iterator[Row]:
        return chain(rows_in(work / files.GENERATED), rows_in(work / files.MUTANTS))

    def counted(rows: Iterable[Row]) -> Iterator[Row]:
        nonlocal migrated
        for row in rows:
            outcomes[str(outcome_of(row))] += 1
            toolchains.add(row.get("toolchain"))
            migrated += bool(row.get("renamed"))
            if kind := kind_of(row):
                kinds["generated" if is_generated(row) else "real"][kind] += 1
            yield row | {"error_kind": kind} if kind else row

    def failing(rows: Iterable[Row]) -> Iterator[Row]:
        """A published proof that fails here shows a change in the library, not a prover's slip."""
        for row in rows:
            if not row["valid"]:
                set_aside[row["error_kind"] or row["outcome"]] += 1
                yield row

    with _checked(work, given, made) as (published, others):
        accepted = (row for row in published() if row["valid"])
        rows = counted(chain(given(True), accepted, others()))
        write_records(work / files.LABELLED, _keeping_confirmed(rows, work / files.LABELLED))
        write_records(work / files.SET_ASIDE, failing(published()))
    report = {
        "outcomes": dict(outcomes),
        "toolchains": sorted(filter(None, toolchains)),
        "migrated": migrated,
        "set_aside": dict(set_aside),
        "error_kinds": {
            origin: dict(kinds[origin].most_common()) for origin in ("generated", "real")
        },
    }
    if work.recipe.lexicon.library_names:
        _list_library(work)
    return report, [work / name for name in (files.LABELLED, *listings(work.recipe))]


def listings(recipe: Recipe) -> list[str]:
    """The files in which labelling describes the library for a lexicon."""
    return [files.NAMES] * recipe.lexicon.library_names + [files.LEMMAS] * recipe.lexicon.simulates


def _keeping_confirmed(rows: Iterable[Row], labelled: Path) -> Iterator[Row]:
    """A row whose verdict was only confirmed keeps its bytes, so that nothing is trained again."""

    def essence(row: Row) -> dict[str, object]:
        return {field: value for field, value in row.items() if field not in _INCIDENTAL}

    earlier = _intact_rows(labelled)
    with closing(earlier):
        for row in rows:
            old = next(earlier, None)
            yield old if old and essence(old) == essence(row) else row


def _intact_rows(path: Path) -> Generator[Row, None, None]:
    with suppress(OSError, ValueError, LeansieveError):
        yield from rows_in(path)


def _list_library(work: Workspace) -> None:
    """Labelling does this, so that training needs no Lean."""
    options = prepared_options(work.recipe.lean)
    if (toolchain := toolchain_for(options)) is None:
        raise LeansieveError("lexicon.library_names needs a Lean on this machine")
    headers = Counter(imports_of(row["lean"]) for row in rows_in(work / files.LABELLED))
    imports = headers.most_common(1)[0][0]
    library = library_names(toolchain, imports, options.memory_mb)
    names = library.declared | library.keywords
    write_text(work / files.NAMES, "\n".join(sorted(names)))
    if not work.recipe.lexicon.simulates:
        return
    rows = islice(chain(work.reference_rows(), rows_in(work / files.LABELLED)), _CITING_ROWS)
    cited = sorted(names & cited_names(row["lean"] for row in tracked(rows, "cited lemmas")))
    signatures = lemma_signatures(toolchain, imports, options.memory_mb, cited)
    write_text(work / files.LEMMAS, "\n".join(signatures))
