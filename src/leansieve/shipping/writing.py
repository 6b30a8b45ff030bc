"""Merges the adapters and writes a self-contained folder."""

import gc
import random
import shutil
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leansieve.evaluation.baselines import BASELINES_FILE, Baselines
from leansieve.evaluation.scored import Scored
from leansieve.heuristic.lexicon import LEXICON_FILE
from leansieve.model.config import CONFIG_NAME, InferenceConfig, Precision, file_digest
from leansieve.model.scorer import Scorer
from leansieve.recipes import Recipe
from leansieve.records import Row, read_records
from leansieve.serve.loading import load_folder
from leansieve.shipping.bundle import ARCHITECTURE_FILE, write_serving_code
from leansieve.shipping.card import write_card
from leansieve.shipping.parity import parity
from leansieve.shipping.provenance import public_name, write_provenance
from leansieve.shipping.recalibration import require_replaceable
from leansieve.system import LeansieveError, atomic_folder, note, read_json, say, write_json
from leansieve.training.assessment import Trained, assess, checkpoint_scorer, inference_config
from leansieve.training.bases import BaseModel
from leansieve.training.finetune import trains_in_bf16

_MANIFEST = "data_manifest.json"
_PARITY_ROWS = 400
_EXAMPLES = (
    "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by\n  exact ⟨h.2, h.1⟩\n",
    "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by\n  intro hp\n  omega\n",
)


def ship(
    recipe: Recipe,
    trained: Trained,
    splits: Path,
    baselines: Baselines,
    manifest: dict[str, Any],
    logs: list[Path],
    out: Path,
) -> None:
    require_replaceable(out)
    base = BaseModel(recipe)
    config = inference_config(recipe, base)
    with atomic_folder(out) as draft:
        for name, member in zip(recipe.members, config.members, strict=True):
            note(f"Merging {name}")
            base.merge(name, trained.adapters[name], draft / member.path)
        if trained.lexicon:
            shutil.copyfile(trained.lexicon, draft / LEXICON_FILE)
        write_json(draft / CONFIG_NAME, config.model_dump())
        scorer, precision, agreement = _faithful_scorer(recipe, trained, splits, draft)
        assessment = assess(recipe, scorer, splits, baselines, draft / "reports")
        baselines.save(draft / BASELINES_FILE)
        checksums = {
            file.relative_to(draft).as_posix(): file_digest(file)
            for file in [*sorted((draft / "members").rglob("*")), draft / LEXICON_FILE]
            if file.is_file()
        }
        found = {"calibration": assessment.calibration, "precision": precision}
        scorer.config = config = config.model_copy(update=found | {"checksums": checksums})
        write_json(draft / CONFIG_NAME, config.model_dump())
        evidence = {"training_evidence_files": [*write_provenance(draft, recipe, logs), _MANIFEST]}
        write_json(draft / ARCHITECTURE_FILE, _architecture(recipe, config, draft) | evidence)
        write_serving_code(draft, config)
        write_json(draft / _MANIFEST, manifest)
        write_card(draft, config, {
            "format": 1,
            "name": recipe.name,
            "description": recipe.description,
            "leansieve": version("leansieve"),
            "base_model": public_name(recipe.base.model),
            "training_rows": sum(manifest["stages"]["dataset"]["splits"]["train"].values()),
            "toolchains": manifest["stages"]["label"]["toolchains"],
            "figures": assessment.figures,
            "parity": agreement,
        })  # fmt: skip
        examples = scorer.score(_EXAMPLES)
        del scorer  # Windows cannot rename a folder whose weights are mapped.
        gc.collect()
    say(f"Shipped {out}")
    for text, prediction in zip(_EXAMPLES, examples, strict=True):
        say(f"\n{text}-- p_valid {prediction.p_valid:.3f}, valid {prediction.valid}")


def _faithful_scorer(
    recipe: Recipe, trained: Trained, splits: Path, draft: Path
) -> tuple[Scorer, Precision, dict[str, Any]]:
    """The merged model at the fastest allowed precision that scores as the checkpoint does."""
    rows = _parity_rows(splits)
    is_exact = recipe.ship.weights == "fp32"
    checkpoint = checkpoint_scorer(recipe, trained, not is_exact and trains_in_bf16(recipe))
    reference = Scored.of(checkpoint, rows, "checkpoint")
    del checkpoint
    gc.collect()
    agreement = {}

    def agreeing(precision: Precision) -> Scorer | None:
        scorer = load_folder(draft, precision)
        found = parity(reference, Scored.of(scorer, rows, f"merged {scorer.precision}"))
        note(f"Merged weights in {scorer.precision} against the checkpoint: {found}")
        agreement[scorer.precision] = asdict(found)
        return scorer if found.holds(is_exact and scorer.precision == "fp32") else None

    if not is_exact or agreeing("fp32"):
        ladder: list[Precision] = [recipe.ship.precision, "fp32"]
        for precision in dict.fromkeys(ladder):
            if scorer := agreeing(precision):
                return scorer, "fp32" if scorer.precision == "fp32" else precision, agreement
    raise LeansieveError(
        "not shipped: the merged model's scores differ from the checkpoint's beyond the tolerance"
        + ("" if is_exact else '; try ship.weights = "fp32"')
    )


def _parity_rows(splits: Path) -> list[Row]:
    """In their order, so that attempts on one problem still share tokens."""
    rows = [*read_records(splits / "selection.jsonl"), *read_records(splits / "calibration.jsonl")]
    starts = range(0, len(rows), 8)
    chosen = sorted(random.Random(0).sample(starts, min(len(starts), _PARITY_ROWS // 8)))
    return [row for start in chosen for row in rows[start : start + 8]]


def _architecture(recipe: Recipe, config: InferenceConfig, folder: Path) -> dict[str, Any]:
    sizes = ("architectures", "hidden_size", "num_hidden_layers", "vocab_size", "dtype")
    return {
        "format": 1,
        "base_model": public_name(recipe.base.model),
        "base_revision": recipe.base.revision,
        "training": recipe.training.model_dump(),
        "encoding": config.encoding.model_dump(),
        "lexicon_share": recipe.lexicon.share,
        "members": [
            member.model_dump()
            | {key: read_json(folder / member.path / "config.json").get(key) for key in sizes}
            for member in config.members
        ],
    }
