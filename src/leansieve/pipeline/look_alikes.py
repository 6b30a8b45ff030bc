"""Filters a work folder's rows against the benchmark statements that it holds."""

from pathlib import Path
from typing import Any

from leansieve.decontam.filtering import filter_rows
from leansieve.decontam.index import BenchmarkIndex
from leansieve.pipeline.workspace import BENCHMARK, Workspace
from leansieve.records import read_raw, rows_in


def without_look_alikes(work: Workspace, source: Path, out: Path, report: str) -> dict[str, Any]:
    index = BenchmarkIndex(rows_in(work / BENCHMARK), work.recipe.decontam.threshold)
    summary = filter_rows(lambda: read_raw(source), index, out, work / report)
    return {"kept": summary.kept, "dropped": dict(summary.dropped), "matches": report}
