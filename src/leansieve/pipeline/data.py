"""The stages that make, label and split rows. Each returns its counts and the files it wrote."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from leansieve.errors import LeansieveError
from leansieve.gen.battery import battery_attempts
from leansieve.gen.mutants import mutants_of
from leansieve.gen.sampling import sample
from leansieve.lean.labelling import label
from leansieve.lean.project import prepared_options
from leansieve.pipeline import workspace as files
from leansieve.pipeline.look_alikes import without_look_alikes
from leansieve.pipeline.source_files import source_file
from leansieve.pipeline.workspace import Workspace
from leansieve.progress import note, tracked
from leansieve.recipes import Recipe
from leansieve.records import Row, read_raw, write_records
from leansieve.sources.catalog import CORPORA, MINIF2F_KINDS
from leansieve.sources.reading import benchmark_rows
from leansieve.targets import outcome_of
from leansieve.training.splits import SPLITS, SplitPlan

Result = tuple[dict[str, Any], list[Path]]

_MINIF2F_STATEMENTS = 488


def _rows(path: Path) -> Iterator[Row]:
    return (row for _, row in read_raw(path))


def benchmark_statements(recipe: Recipe) -> list[Row]:
    against = {name: own for name, own in recipe.decontam.against.items() if own.enabled}
    rows = [
        row | {"id": f"{name}/{row['id']}", "source": name}
        for name, source in against.items()
        for row in benchmark_rows(source)
    ]
    counts = Counter(row["source"] for row in rows)
    if empty := against.keys() - counts.keys():
        raise LeansieveError(f"decontam.against.{min(empty)}: holds no theorem to compare with")
    minif2f = sum(counts[name] for name, own in against.items() if own.kind in MINIF2F_KINDS)
    if recipe.decontam.require_minif2f and not minif2f:
        raise LeansieveError(
            f"{recipe.name} refuses to train without miniF2F: add a table "
            '[decontam.against.minif2f] with kind = "minif2f"'
        )
    if 0 < minif2f < _MINIF2F_STATEMENTS:
        note(f"Warning: only {minif2f} of miniF2F's {_MINIF2F_STATEMENTS} statements were read.")
    return rows


def download(work: Workspace) -> Result:
    """Look-alikes go before generation, so that no prover time is spent on them."""
    benchmark = benchmark_statements(work.recipe)
    write_records(work / files.BENCHMARK, benchmark)
    parts, sources = [], {}
    for name, source in work.recipe.enabled_sources().items():
        part, counts = source_file(work, name, source)
        corpus = CORPORA.get(source.kind)
        origin = {} if corpus is None else {
            "repository": corpus.repository,
            "revision": None if source.path else source.revision or corpus.revision,
            "licence": corpus.licence,
        }  # fmt: skip
        local = {"file": source.path.name} if source.path else {}
        sources[name] = {"kind": source.kind, "role": source.role, **origin, **local, **counts}
        parts.append(part)
    everything, kept = work / "data/sources/.all.jsonl", work / "data/sources/.kept.jsonl"
    write_records(everything, chain.from_iterable(map(_rows, parts)))
    report = without_look_alikes(work, everything, kept, "data/source-matches.jsonl")
    statements = write_records(work / files.STATEMENTS, (r for r in _rows(kept) if "lean" not in r))
    given = write_records(work / files.GIVEN, (row for row in _rows(kept) if "lean" in row))
    everything.unlink()
    kept.unlink()
    if not statements + given:
        raise LeansieveError(f"the sources leave no row: {sources}, {report['dropped']}")
    counts = {"statements": statements, "attempts": given, "dropped": report["dropped"]}
    outputs = [work / name for name in (files.STATEMENTS, files.GIVEN, files.BENCHMARK)]
    benchmarks = dict(Counter(row["source"] for row in benchmark))
    return {**counts, "sources": sources, "benchmarks": benchmarks}, outputs


def generate(work: Workspace) -> Result:
    recipe, statements = work.recipe, work / files.STATEMENTS
    scripted = (battery_attempts(row, recipe.battery, recipe.seed) for row in _rows(statements))
    batches: list[Iterable[Row]] = [chain.from_iterable(scripted)]
    dropped: Counter[str] = Counter()
    for name, prover in recipe.enabled_provers().items():
        batches.append(
            sample(name, prover, statements, work / "data/samples", recipe.seed, dropped)
        )
    count = write_records(work / files.GENERATED, tracked(chain.from_iterable(batches), "attempts"))
    return {"attempts": count, "dropped": dict(dropped)}, [work / files.GENERATED]


def _is_mutated(row: Row, recipe: Recipe) -> bool:
    chosen = recipe.source_of(row["id"]).mutate
    return outcome_of(row) is None if chosen is None else chosen and row.get("valid") is not False


def mutate(work: Workspace) -> Result:
    recipe = work.recipe
    parents = (row for row in _rows(work / files.GIVEN) if _is_mutated(row, recipe))
    samples = _rows(work / files.GENERATED) if recipe.mutants.of_samples else iter(())
    kinds: Counter[str] = Counter()

    def mutants() -> Iterator[Row]:
        chosen = chain(parents, (row for row in samples if row["prover"] != "battery"))
        for parent in tracked(chosen, "mutate") if recipe.mutants.per_proof else ():
            for mutant in mutants_of(parent, recipe.mutants, recipe.seed):
                kinds[mutant["mutation"]] += 1
                yield mutant

    count = write_records(work / files.MUTANTS, mutants())
    return {"attempts": count, "mutations": dict(kinds)}, [work / files.MUTANTS]


def label_attempts(work: Workspace) -> Result:
    """Rows that came with a verdict keep it, and need no Lean."""

    def attempts(labelled: bool) -> Iterator[Row]:
        for name in (files.GIVEN, files.GENERATED, files.MUTANTS):
            yield from (r for r in _rows(work / name) if (outcome_of(r) is not None) == labelled)

    pending = work / "data/.unlabelled.jsonl"
    if write_records(pending, attempts(labelled=False)):
        summary = label(pending, pending, prepared_options(work.recipe.lean))
        if not summary.outcomes["valid"] and summary.environment_error:
            raise LeansieveError(f"Lean could check nothing: {summary.environment_error}")
    outcomes: Counter[str] = Counter()
    toolchains = set()

    def counted() -> Iterator[Row]:
        for row in chain(attempts(labelled=True), _rows(pending)):
            outcomes[str(outcome_of(row))] += 1
            toolchains.add(row.get("toolchain"))
            yield row

    write_records(work / files.LABELLED, counted())
    pending.unlink()
    report = {"outcomes": dict(outcomes), "toolchains": sorted(filter(None, toolchains))}
    return report, [work / files.LABELLED]


def decontaminate(work: Workspace) -> Result:
    """Again, on all rows: a prover or a mutant can change a statement into a look-alike."""
    clean = work / files.CLEAN
    return without_look_alikes(work, work / files.LABELLED, clean, "data/matches.jsonl"), [clean]


def build_dataset(work: Workspace) -> Result:
    plan = SplitPlan(work / files.CLEAN, work.recipe)
    outputs = [work / files.SPLITS / f"{split}.jsonl" for split in SPLITS]
    for split, path in zip(SPLITS, outputs, strict=True):
        write_records(path, plan.rows(split))
    splits = {split: dict(counts) for split, counts in plan.counts.items()}
    return {"splits": splits, "dropped": dict(plan.dropped)}, outputs
