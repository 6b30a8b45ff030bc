"""The stages that read, generate and split rows. Each returns its counts and the files it wrote."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from typing import Any

from leansieve.gen.battery import battery_attempts
from leansieve.gen.provers.sampling import Sampling, key_of
from leansieve.gen.screening.job import NOT_WORTH_SAMPLING, screened
from leansieve.lean.project import prepared_options
from leansieve.pipeline import workspace as files
from leansieve.pipeline.searching import searched_rows
from leansieve.pipeline.source_files import source_file, without_look_alikes
from leansieve.pipeline.workspace import Workspace
from leansieve.recipes import Recipe
from leansieve.recipes.schema import Prover
from leansieve.records import Row, problem_of, read_raw, record_writer, rows_in, write_records
from leansieve.sources.catalog import CORPORA, MINIF2F_KINDS
from leansieve.sources.reading import benchmark_rows, source_rows
from leansieve.syntax.files.declarations import statement_of
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.system import LeansieveError, note, tracked
from leansieve.system.on_disk import DiskList, KeySet
from leansieve.system.progress import stage_log

Result = tuple[dict[str, Any], list[Path]]

_MINIF2F_STATEMENTS = 488


def benchmark_statements(recipe: Recipe) -> list[Row]:
    against = {name: source for name, source in recipe.decontam.against.items() if source.enabled}
    rows = [
        row | {"id": f"{name}/{row['id']}", "source": name}
        for name, source in against.items()
        for row in benchmark_rows(source)
    ]
    counts = Counter(row["source"] for row in rows)
    if empty := against.keys() - counts.keys():
        raise LeansieveError(f"decontam.against.{min(empty)}: holds no theorem to compare with")
    minif2f = sum(counts[name] for name, source in against.items() if source.kind in MINIF2F_KINDS)
    if recipe.decontam.require_minif2f and not minif2f:
        raise LeansieveError(
            f"{recipe.name} refuses to train without miniF2F: add a table "
            '[decontam.against.minif2f] with kind = "minif2f"'
        )
    if 0 < minif2f < _MINIF2F_STATEMENTS:
        note(f"Warning: only {minif2f} of miniF2F's {_MINIF2F_STATEMENTS} statements were read.")
    return rows


def search(work: Workspace) -> Result:
    """Finds the rows of the `search` sources, which `download` then gathers with the others."""
    write_records(work / files.BENCHMARK, benchmark_statements(work.recipe))
    found = [
        source_file(work, name, source, partial(searched_rows, work, name, source))
        for name, source in work.recipe.enabled_sources().items()
        if source.kind == "search"
    ]
    return {"attempts": sum(counts["rows"] for _, counts in found)}, [path for path, _ in found]


def _home(row: Row, recipe: Recipe) -> str | None:
    if recipe.source_of(row["id"]).role == "reference":
        return files.REFERENCE if "lean" in row and row.get("valid") is not False else None
    return files.GIVEN if "lean" in row else files.STATEMENTS


def download(work: Workspace) -> Result:
    """Look-alikes go before generation, so that no prover time is spent on them."""
    benchmark = benchmark_statements(work.recipe)
    write_records(work / files.BENCHMARK, benchmark)
    parts, sources = [], {}
    for name, source in work.recipe.enabled_sources().items():
        part, counts = source_file(
            work, name, source, partial(source_rows, name, source, work.recipe.seed)
        )
        corpus = CORPORA.get(source.kind)
        origin = {} if corpus is None else {
            "repository": corpus.repository,
            "revision": None if source.path else source.revision or corpus.revision,
            "licence": corpus.licence,
        }  # fmt: skip
        local = {"file": source.path.name} if source.path else {}
        sources[name] = {"kind": source.kind, "role": source.role, **origin, **local, **counts}
        stage_log.info("read %s: %s", name, sources[name])
        parts.append(part)
    everything, kept = work / "data/sources/.all.jsonl", work / "data/sources/.kept.jsonl"
    write_records(everything, chain.from_iterable(map(rows_in, parts)))
    report = without_look_alikes(work, everything, kept, "data/source-matches.jsonl")

    def rows_for(name: str) -> Iterator[Row]:
        return (row for row in rows_in(kept) if _home(row, work.recipe) == name)

    statements = write_records(work / files.STATEMENTS, rows_for(files.STATEMENTS))
    given = write_records(work / files.GIVEN, rows_for(files.GIVEN))
    outputs = [work / name for name in (files.STATEMENTS, files.GIVEN, files.BENCHMARK)]
    if work.recipe.has_reference:
        write_records(work / files.REFERENCE, rows_for(files.REFERENCE))
        outputs.append(work / files.REFERENCE)
    everything.unlink()
    kept.unlink()
    if not statements + given:
        raise LeansieveError(f"the sources leave no row: {sources}, {report['dropped']}")
    counts = {"statements": statements, "attempts": given, "dropped": report["dropped"]}
    benchmarks = dict(Counter(row["source"] for row in benchmark))
    stage_log.info("kept %s, after comparing with %s", counts, benchmarks)
    return {**counts, "sources": sources, "benchmarks": benchmarks}, outputs


def battery_statements(
    recipe: Recipe, statements: Iterable[Row], given: Iterable[Row]
) -> Iterator[Row]:
    """The statements, and those of published proofs that came without theirs."""
    attempted = KeySet()
    for row in statements:
        attempted.add(problem_of(row))
        yield row
    for row in given:
        if recipe.source_of(row["id"]).is_migrated and attempted.add(problem_of(row)):
            statement = row.get("statement") or statement_of(row["lean"]) or ""
            yield row | {"statement": migrate_syntax(statement)}


def generate(work: Workspace) -> Result:
    recipe, statements = work.recipe, work / files.STATEMENTS
    claims = battery_statements(recipe, rows_in(statements), rows_in(work / files.GIVEN))
    scripted = (battery_attempts(row, recipe.battery, recipe.seed) for row in claims)
    batches: list[Iterable[Row]] = [chain.from_iterable(scripted)]
    left_out = _screened_out(work) if recipe.enabled_provers() and recipe.screening.seconds else {}
    without_proof = Counter[str]()

    def sampled(name: str, prover: Prover) -> Iterator[Row]:
        # By hash, so that a limit draws on every source.
        keys = (key_of(row) for row in rows_in(statements) if row["id"] not in left_out)
        wanted = set(heapq.nsmallest(prover.statements, keys) if prover.statements else keys)
        chosen = DiskList(row for row in rows_in(statements) if key_of(row) in wanted)
        sampling = Sampling(name, prover, work / "data/samples", recipe.seed)
        sampling.run(chosen)
        for row in chain.from_iterable(map(sampling.rows, chosen)):
            without_proof.update(filter(None, [row.get("no_proof")]))
            yield row

    batches += starmap(sampled, recipe.enabled_provers().items())
    count = write_records(work / files.GENERATED, tracked(chain.from_iterable(batches), "attempts"))
    counts = {
        "without_proof": dict(without_proof),
        "screened_out": dict(Counter(left_out.values())),
    }
    return {"attempts": count, **counts}, [work / files.GENERATED]


def _screened_out(work: Workspace) -> dict[str | int, str]:
    """The status of each statement that no prover's time should go to."""
    options, seconds = prepared_options(work.recipe.lean), work.recipe.screening.seconds or 0
    rows = screened(rows_in(work / files.STATEMENTS), options, seconds)
    write_records(work / files.SCREENED, tracked(rows, "screen"))
    found = (row for _, row in read_raw(work / files.SCREENED))
    return {row["id"]: row["status"] for row in found if row["status"] in NOT_WORTH_SAMPLING}


def decontaminate(work: Workspace) -> Result:
    """Again, on all rows: a prover or a mutant can change a statement into a look-alike."""
    clean = work / files.CLEAN
    return without_look_alikes(work, work / files.LABELLED, clean, "data/matches.jsonl"), [clean]


def build_dataset(work: Workspace) -> Result:
    from leansieve.dataset.splits import SPLITS, SplitPlan  # scipy is slow to import.

    plan = SplitPlan(work / files.CLEAN, work.recipe)
    outputs = [work / files.SPLITS / f"{split}.jsonl" for split in SPLITS]
    with ExitStack() as stack:
        writers = {path.stem: stack.enter_context(record_writer(path)) for path in outputs}
        for split, row in plan.placed_rows():
            writers[split](row)
    splits = {split: dict(counts) for split, counts in plan.counts.items()}
    return {"splits": splits, "dropped": dict(plan.dropped)}, outputs
