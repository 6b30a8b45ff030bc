"""Runs stages, skipping those that are up to date and naming those that are missing."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from leansieve.model.config import ModelError
from leansieve.pipeline import workspace as files
from leansieve.pipeline.migration import open_workspace
from leansieve.pipeline.stages import STAGES, Stage
from leansieve.pipeline.workspace import Workspace, is_main_process
from leansieve.system import FileName, LeansieveError, digest, note, write_json
from leansieve.system.progress import logging_to

_SHOWN = (
    "statements",
    "attempts",
    "outcomes",
    "set_aside",
    "kept",
    "splits",
    "dropped",
    "without_proof",
    "screened_out",
)


def run(
    recipe: FileName | None = None,
    workdir: FileName = ".",
    *,
    stages: Sequence[str] | None = None,
    project: FileName | None = None,
) -> Path:
    """Runs the named stages, or all, in `workdir`. Returns where the shipped folder goes."""
    if unknown := set(stages or ()) - STAGES.keys():
        raise LeansieveError(f"no stage {min(unknown)!r}; the stages are {', '.join(STAGES)}")
    chosen = [stage for stage in STAGES.values() if not stages or stage.name in stages]
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and chosen != [STAGES["train"]]:
        raise LeansieveError("only the train stage runs under `accelerate launch`")
    work = open_workspace(workdir, recipe, project)
    with only_run_in(work.root):
        for stage in chosen:
            run_stage(work, stage)
    return work / files.SHIP


@contextmanager
def only_run_in(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".leansieve.lock", timeout=0)
    try:
        if is_main_process():
            lock.acquire()
    except Timeout:
        raise LeansieveError(f"{folder}: another run is working here") from None
    try:
        yield
    finally:
        lock.release()


def _require_earlier(work: Workspace, stage: Stage) -> None:
    # `download` vouches for `search`, which most recipes have no need of.
    earlier = list(STAGES.values())[1 : list(STAGES).index(stage.name)]
    for other in earlier:
        stamp = work.stamp(other.name)
        if stamp is None:
            problem = "has not run"
        elif not other.fits(work, stamp):
            problem = "ran with another recipe or other inputs"
        elif other.name in stage.after and not work.is_intact(stamp):
            problem = "has files that are missing or changed"
        else:
            continue
        raise LeansieveError(
            f"{stage.name} needs the {other.name} stage, which {problem}: run `make {other.target}`"
            f" (or `leansieve run --stage {other.name}`) first"
        )


def run_stage(work: Workspace, stage: Stage) -> None:
    has_search = any(source.kind == "search" for source in work.recipe.enabled_sources().values())
    if stage.name == "download" and has_search:
        _run_if_stale(work, STAGES["search"])
    if stage.name != "search" or has_search:
        _run_if_stale(work, stage)


def _run_if_stale(work: Workspace, stage: Stage) -> None:
    _require_earlier(work, stage)
    fields = {"inputs": stage.inputs(work), "outside": digest(stage.outside(work.recipe))}
    stamp = work.stamp(stage.name)
    if (
        stamp
        and stamp["outside"] == fields["outside"]
        and stage.fits(work, stamp)
        and work.is_intact(stamp)
    ):
        note(f"[{stage.name}] up to date")
        return
    note(f"[{stage.name}] started")
    started = time.monotonic()
    try:
        with logging_to(work / files.LOGS / f"{stage.name}.log"):
            report, outputs = stage.run(work)
    except ModelError as error:
        raise LeansieveError(str(error)) from None
    if is_main_process():
        write_json(work / files.SAVED_RECIPE, work.recipe.model_dump(mode="json"))
        work.write_stamp(stage.name, fields | {"report": report}, outputs)
        counts = {key: report[key] for key in _SHOWN if report.get(key)}
        shown = f": {json.dumps(counts)}" if counts else ""
        note(f"[{stage.name}] done in {time.monotonic() - started:.0f} s{shown}")
