"""Filters a work folder's rows against the benchmark statements that it holds."""

from pathlib import Path
from typing import Any

from leansieve.decontam.filtering import filter_rows
from leansieve.decontam.index import BenchmarkIndex
from leansieve.pipeline.workspace import BENCHMARK, Workspace
from leansieve.records import read_raw


def without_look_alikes(work: Workspace, source: Path, out: Path, report: str) -> dict[str, Any]:
    benchmark = (row for _, row in read_raw(work / BENCHMARK))
    index = BenchmarkIndex(benchmark, work.recipe.decontam.threshold)
    summary = filter_rows(lambda: read_raw(source), index, out, work / report)
    return {"kept": summary.kept, "dropped": dict(summary.dropped), "matches": report}
