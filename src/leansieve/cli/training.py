"""The commands that train a verifier."""

from pathlib import Path
from typing import Annotated

from typer import Option

import leansieve
from leansieve.cli.arguments import (
    Field,
    Out,
    Project,
    RecipeFile,
    Rows,
    Workdir,
    listed_counts,
    parsed_fields,
)
from leansieve.system import LeansieveError, say


def run(
    recipe: RecipeFile = None,
    workdir: Workdir = Path(),
    stage: Annotated[list[str] | None, Option(help="Run only this stage; may be repeated.")] = None,
    push: Annotated[str | None, Option(help="Upload ship/ to this hub repository.")] = None,
    project: Project = None,
) -> None:
    """Run the pipeline, from data to WORKDIR/ship."""
    if push and stage and "ship" not in stage:
        raise LeansieveError("--push goes with the ship stage")
    shipped = leansieve.run(recipe, workdir, stages=stage, project=project)
    if push:
        from leansieve.system.hub import push_folder

        say(f"Pushed to {push_folder(shipped, push)}")


def doctor(
    recipe: RecipeFile = None,
    workdir: Workdir = Path(),
    project: Project = None,
    trial: Annotated[
        float, Option(min=0, help="Seconds to try each stage for; 0 skips the estimates.")
    ] = 15,
) -> None:
    """Check that this machine has what a recipe needs, and estimate each stage's time."""
    from leansieve.pipeline.doctor import diagnose
    from leansieve.pipeline.estimates import estimates
    from leansieve.recipes import load_recipe

    loaded, failed, total = load_recipe(recipe, project), 0, 0.0
    for finding in diagnose(loaded, workdir):
        say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.subject}: {finding.detail}")
        failed += not finding.ok
    if failed:
        raise LeansieveError(f"{failed} of the recipe's needs are not met")
    if trial:
        for stage, seconds, basis in estimates(loaded, trial):
            say(f"time  {stage}: {_duration(seconds)} ({basis})")
            total += seconds
        say(f"time  in all: about {_duration(total)}, without downloads and start-up")


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"


def prepare(recipe: RecipeFile = None, project: Project = None) -> None:
    """Download a recipe's base model and build its Lean project."""
    from leansieve.lean.project import prepare_project
    from leansieve.recipes import load_recipe
    from leansieve.system.hub import model_folder

    loaded = load_recipe(recipe, project)
    say(f"The base model is in {model_folder(loaded.base.model, loaded.base.revision)}")
    prepare_project(loaded.lean)
    say("Lean is ready")


def decontam(
    source: Rows,
    against: Annotated[Path, Option(help="The benchmark: miniF2F as published, records or Lean.")],
    out: Out,
    report: Annotated[Path | None, Option(help="[default: beside OUT, as .matches.jsonl]")] = None,
    threshold: Annotated[float | None, Option(help="The similarity of a near copy.")] = None,
    field: Field = None,
) -> None:
    """Drop rows that look like a benchmark's statements."""
    summary = leansieve.decontaminate(
        source, against, out, report=report, threshold=threshold, fields=parsed_fields(field)
    )
    say(
        f"Kept {summary.kept} in {out}. Dropped: {listed_counts(summary.dropped)}; see {summary.report}"
    )


def loop(
    recipe: RecipeFile = None,
    workdir: Workdir = Path(),
    rounds: Annotated[int, Option(help="In all, with those already run in WORKDIR.")] = 2,
    project: Project = None,
) -> None:
    """Run rounds of search, label, train and ship."""
    for finished in leansieve.run_loop(recipe, workdir, rounds=rounds, project=project):
        say(str(finished))
