"""Rounds of search, label, train and ship. A round ships only a model that beats the last."""

import gc
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from leansieve.gen.attempts import attempt_row
from leansieve.lean.project import prepared_options
from leansieve.pipeline import workspace as files
from leansieve.pipeline.checking import is_generated
from leansieve.pipeline.migration import open_workspace
from leansieve.pipeline.runner import only_run_in, run_stage
from leansieve.pipeline.stages import STAGES
from leansieve.pipeline.workspace import Workspace
from leansieve.recipes.schema import Source
from leansieve.records import Row, read_raw, read_records, rows_in, write_records
from leansieve.records.schema import theorem_of
from leansieve.scoring.rows import load_scorer
from leansieve.search.job import prove
from leansieve.search.repair.job import repair
from leansieve.system import FileName, LeansieveError, digest, note
from leansieve.system.storage import read_json, read_versioned, write_json

ROUND_FORMAT = 1
_ROUNDS = "data/rounds"
_REPAIRED = "repaired.jsonl"


@dataclass(frozen=True)
class Round:
    number: int
    searched: int
    proved: int
    merit: float
    """On the selection split: the mean of AUROC pooled and within a problem."""
    previous_merit: float | None
    """The merit of the model that was shipped before, on the same rows."""
    shipped: bool

    def __str__(self) -> str:
        before = "no model" if self.previous_merit is None else f"{self.previous_merit:.3f}"
        return (
            f"Round {self.number}: proved {self.proved} of {self.searched}; selection AUROC "
            f"{self.merit:.3f} against {before}; {'shipped' if self.shipped else 'not shipped'}"
        )


def run_loop(
    recipe: FileName | None = None,
    workdir: FileName = ".",
    *,
    rounds: int = 2,
    project: FileName | None = None,
) -> list[Round]:
    """Runs rounds until `workdir` has had `rounds` of them, and returns them all."""
    if rounds < 1:
        raise LeansieveError(f"rounds is {rounds}; it must be at least 1")
    work = open_workspace(workdir, recipe, project)
    if taken := {_source_name(number + 1) for number in range(rounds)} & set(work.recipe.sources):
        raise LeansieveError(f"sources.{min(taken)}: the loop needs this name; choose another")
    with only_run_in(work.root):
        return [_stored_round(work, number) for number in range(1, rounds + 1)]


def _source_name(number: int) -> str:
    return f"round-{number}"


def _folder(work: Workspace, number: int) -> Path:
    return work / f"{_ROUNDS}/{number}"


def _with_rounds(work: Workspace, count: int) -> Workspace:
    found = {
        _source_name(number): Source(kind="records", path=_folder(work, number) / "attempts.jsonl")
        for number in range(1, count + 1)
    }
    found |= {
        f"{_source_name(number)}.repaired": Source(kind="records", path=path)
        for number in range(1, count + 1)
        if (path := _folder(work, number) / _REPAIRED).is_file() and path.stat().st_size
    }
    recipe = work.recipe.model_copy(update={"sources": work.recipe.sources | found})
    return Workspace(work.root, recipe)


def _stored_round(work: Workspace, number: int) -> Round:
    path = _folder(work, number) / "round.json"
    if not path.is_file():
        write_json(path, {"format": ROUND_FORMAT, **asdict(_round(work, number))})
    return Round(**read_versioned(path, ROUND_FORMAT))


def _round(work: Workspace, number: int) -> Round:
    note(f"[round {number}] started")
    proofs = _folder(work, number) / "proofs.jsonl"
    if not proofs.is_file():
        _search(_with_rounds(work, number - 1), number)
    if work.recipe.search.repairs and not (_folder(work, number) / _REPAIRED).is_file():
        _repair(_with_rounds(work, number - 1), number)
    work = _with_rounds(work, number)
    *earlier, ship = STAGES.values()
    for stage in earlier:
        run_stage(work, stage)
    new, previous = _mean_aurocs(work, _folder(work, number) / "merits.json")
    if shipped := previous is None or new > previous:
        run_stage(work, ship)
    proved = [row["proved"] for _, row in read_raw(proofs)]
    return Round(number, len(proved), sum(proved), new, previous, shipped)


def _search(work: Workspace, number: int) -> None:
    """Statements that no earlier round had come first. The shipped model guides the search."""
    run_stage(work, STAGES["download"])
    recipe, folder = work.recipe, _folder(work, number)
    last_searched = {
        row["id"]: earlier
        for earlier in range(1, number)
        for row in read_records(_folder(work, earlier) / "proofs.jsonl", ())
    }
    # Rows that the recipe sets aside would carry their problems into a source for training.
    pool = (
        row
        for row in read_records(work / files.STATEMENTS, ())
        if recipe.source_of(row["id"]).role in (None, "train")
    )
    chosen = heapq.nsmallest(
        recipe.search.statements,
        pool,
        key=lambda row: (last_searched.get(row["id"], 0), digest(recipe.seed, row["id"])),
    )
    if not write_records(folder / "statements.jsonl", chosen):
        raise LeansieveError("the loop needs statements to search, and the sources hold none")
    guide = {"model": work / files.SHIP} if (work / files.SHIP).is_dir() else {}
    prove(
        folder / "statements.jsonl",
        folder / "proofs.jsonl",
        prepared_options(recipe.lean),
        search=recipe.search.model_copy(update=guide),
        attempts=folder / "attempts.jsonl",
    )
    gc.collect()  # Windows cannot replace a folder whose weights are mapped.


def _repair(work: Workspace, number: int) -> None:
    """A mended attempt differs from a real failure in a step or two, which is what a model must learn."""
    for name in ("download", "generate", "mutate", "label"):
        run_stage(work, STAGES[name])
    recipe, folder = work.recipe, _folder(work, number)

    def real_attempts() -> Iterator[Row]:
        for row in rows_in(work / files.LABELLED):
            is_ours = is_generated(row) or row.get("prover") in ("template", "search")
            if recipe.source_of(row["id"]).role in (None, "train") and not is_ours:
                yield row

    unproved = {theorem_of(row) for row in real_attempts()}
    unproved -= {theorem_of(row) for row in real_attempts() if row.get("valid")}
    chosen = set(
        heapq.nsmallest(recipe.search.repairs, unproved, key=lambda name: digest(number, name))
    )
    failed, mended = folder / "failed.jsonl", folder / "repairs.jsonl"
    found: Iterable[Row] = ()
    if write_records(failed, (row for row in real_attempts() if theorem_of(row) in chosen)):
        repair(failed, mended, prepared_options(recipe.lean), search=recipe.search)
        found = (row for row in read_records(mended, ()) if row.get("repaired"))
    write_records(
        folder / _REPAIRED, (attempt_row(row, "+", row["lean"], "repair") for row in found)
    )


def _mean_aurocs(work: Workspace, path: Path) -> tuple[float, float | None]:
    """Stored, as a kill after shipping would otherwise set the model against itself."""
    from leansieve.pipeline.model import trained_scorer
    from leansieve.training.selection import mean_auroc_on

    trained = work.content("train")
    if not path.is_file() or read_json(path)["trained"] != trained:
        selection, shipped = work / files.SPLITS / "selection.jsonl", work / files.SHIP
        new = mean_auroc_on(trained_scorer(work), selection)
        old = mean_auroc_on(load_scorer(shipped), selection) if shipped.is_dir() else None
        write_json(path, {"format": ROUND_FORMAT, "trained": trained, "new": new, "old": old})
        gc.collect()
    saved = read_json(path)
    return saved["new"], saved["old"]
