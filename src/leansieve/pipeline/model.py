"""The stages that train, evaluate and ship."""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leansieve.evaluation.baselines import Baselines
from leansieve.heuristic.simulation.lemmas import Lemmas
from leansieve.model.config import file_digest
from leansieve.model.scorer import Scorer
from leansieve.pipeline import workspace as files
from leansieve.pipeline.checking import listings
from leansieve.pipeline.data import Result
from leansieve.pipeline.migration import first_member_folder
from leansieve.pipeline.workspace import Workspace, training_settings
from leansieve.records import Row, group_of, read_records, rows_in
from leansieve.shipping import writing
from leansieve.system import atomic_file, digest, read_json
from leansieve.system.progress import tracked
from leansieve.system.storage import stated
from leansieve.training.assessment import Trained, assess, checkpoint_scorer
from leansieve.training.finetune import ADAPTER, SELECTION_FILE, finetune, trains_in_bf16
from leansieve.training.lexicon_fitting import fit_lexicon

_DATA_STAGES = ("download", "generate", "mutate", "label", "decontam", "dataset")


def _member_folder(work: Workspace, name: str) -> Path:
    """Named by what it is trained on and how, so another recipe never resumes or erases it."""
    member = stated(work.recipe.members[name], "weight")
    job = digest(training_settings(work.recipe), member, work.content("dataset"))
    return first_member_folder(work, name) or work / "ck" / f"{name}-{job[:10]}"


def _trained(work: Workspace) -> Trained:
    report = (work.stamp("train") or {})["report"]
    adapters = {name: work / member["adapter"] for name, member in report["members"].items()}
    return Trained(adapters, work / report["lexicon"] if "lexicon" in report else None)


def _fitted_lexicon(work: Workspace) -> Path:
    def listed(name: str) -> list[str]:
        return (work / name).read_text(encoding="utf-8").split("\n")

    recipe = work.recipe
    weights = {name: source.weight for name, source in recipe.enabled_sources().items()}
    inputs = [files.REFERENCE] * recipe.has_reference + listings(recipe)
    job = digest(
        recipe.seed,
        weights,
        work.content("dataset"),
        *(file_digest(work / name) for name in inputs),
    )
    path = work / "ck" / f"lexicon-{job[:10]}.safetensors"
    if not path.is_file():
        names = listed(files.NAMES) if recipe.lexicon.library_names else ()
        lemmas = Lemmas(listed(files.LEMMAS)) if recipe.lexicon.simulates else None
        rows = read_records(work / files.SPLITS / "train.jsonl")
        lexicon = fit_lexicon(rows, recipe, _unrelated_proofs(work), names, lemmas)
        with atomic_file(path) as draft:
            lexicon.save(draft)
    return path


def _unrelated_proofs(work: Workspace) -> Iterator[Row]:
    """A labelled row must find its own phrases as new as a user's rows will."""
    labelled = rows_in(work / files.CLEAN) if work.recipe.has_reference else ()
    taken = {group for row in labelled for group in (group_of(row), row.get("lender"))}
    return (row for row in tracked(work.reference_rows(), "accepted") if group_of(row) not in taken)


def train(work: Workspace) -> Result:
    splits, members, outputs = work / files.SPLITS, {}, []
    for name in work.recipe.members:
        folder = _member_folder(work, name)
        finetune(work.recipe, name, splits / "train.jsonl", splits / "selection.jsonl", folder)
        gc.collect()
        adapter = folder / ADAPTER
        members[name] = read_json(adapter / SELECTION_FILE)
        members[name]["adapter"] = adapter.relative_to(work.root).as_posix()
        outputs += sorted(adapter.iterdir())
    if not (work.recipe.lexicon.share and files.is_main_process()):
        return {"members": members}, outputs
    lexicon = _fitted_lexicon(work)
    report = {"members": members, "lexicon": lexicon.relative_to(work.root).as_posix()}
    return report, [*outputs, lexicon]


def trained_scorer(work: Workspace) -> Scorer:
    return checkpoint_scorer(work.recipe, _trained(work), trains_in_bf16(work.recipe))


def evaluate(work: Workspace) -> Result:
    recipe, splits = work.recipe, work / files.SPLITS
    baselines = Baselines.fit(read_records(splits / "train.jsonl"))
    assessment = assess(recipe, trained_scorer(work), splits, baselines, work / files.REPORTS)
    baselines.save(work / files.BASELINES)
    return {"calibration": assessment.calibration.model_dump()}, [work / files.BASELINES]


def _manifest(work: Workspace) -> dict[str, Any]:
    stages = {}
    for stage in _DATA_STAGES:
        stamp = work.stamp(stage) or {}
        hashes = {name: file["sha256"] for name, file in stamp["outputs"].items()}
        stages[stage] = stamp["report"] | {"sha256": hashes}
    return {"format": 1, "recipe": work.recipe.name, "seed": work.recipe.seed, "stages": stages}


def ship(work: Workspace) -> Result:
    out, baselines = work / files.SHIP, Baselines.load(work / files.BASELINES)
    logs = sorted((work / files.LOGS).glob("*.log"))
    writing.ship(
        work.recipe, _trained(work), work / files.SPLITS, baselines, _manifest(work), logs, out
    )
    return {}, sorted(path for path in out.rglob("*") if path.is_file())
