"""Copies each source into the work folder once, so that a kill keeps the finished ones."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from leansieve.decontam.filtering import filter_rows
from leansieve.decontam.index import BenchmarkIndex
from leansieve.lean.project import project_pins
from leansieve.model.config import file_digest
from leansieve.pipeline.workspace import BENCHMARK, Workspace
from leansieve.recipes.schema import Recipe, Source
from leansieve.records import Row, read_raw, rows_in, write_records
from leansieve.records.files import data_files
from leansieve.search.job import search_identity
from leansieve.sources.builtin import BENCHMARK_FILE, FAMILIES
from leansieve.system import digest, tracked
from leansieve.system.storage import stated


def local_content(source: Source) -> list[str]:
    """Hashes of the local files that a source reads."""
    if source.kind.startswith("builtin") or (source.kind == "search" and source.path is None):
        return [file_digest(file) for file in (BENCHMARK_FILE, *sorted(FAMILIES.glob("*.txt")))]
    if source.path is None or not source.path.exists():
        return []
    paths = data_files(source.path) if source.path.is_dir() else [source.path]
    return [file_digest(path) for path in paths]


def search_settings(recipe: Recipe, source: Source) -> list[Any]:
    """What a search source's rows depend on besides its statements."""
    if source.kind != "search":
        return []
    lean = recipe.lean.verdict_settings()
    return [search_identity(recipe.search), lean, project_pins(recipe.lean.project)]


def source_inputs(recipe: Recipe, source: Source) -> str:
    content = local_content(source) + search_settings(recipe, source)
    return digest(stated(source, "path", "weight", "role", "mutate"), recipe.seed, content)


def source_file(
    work: Workspace, name: str, source: Source, read: Callable[[Counter[str]], Iterable[Row]]
) -> tuple[Path, dict[str, Any]]:
    """`read` counts what it drops, and is not called if the copy is up to date."""
    path, stage = work / f"data/sources/{name}.jsonl", f"source-{name}"
    inputs, stamp = source_inputs(work.recipe, source), work.stamp(stage)
    if stamp and stamp["inputs"] == inputs and work.is_intact(stamp):
        return path, stamp["report"]
    dropped: Counter[str] = Counter()
    rows = write_records(path, tracked(read(dropped), name))
    report = {"rows": rows, "dropped": dict(dropped), "sha256": file_digest(path)}
    work.write_stamp(stage, {"inputs": inputs, "report": report}, [path])
    return path, report


def without_look_alikes(work: Workspace, source: Path, out: Path, report: str) -> dict[str, Any]:
    index = BenchmarkIndex(rows_in(work / BENCHMARK), work.recipe.decontam.threshold)
    summary = filter_rows(lambda: read_raw(source), index, out, work / report)
    return {"kept": summary.kept, "dropped": dict(summary.dropped), "matches": report}
