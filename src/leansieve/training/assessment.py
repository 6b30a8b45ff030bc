"""Calibrates a set of weights on the calibration split and reports on the test splits."""

from dataclasses import dataclass
from pathlib import Path

from leansieve.evaluation.baselines import Baselines
from leansieve.evaluation.calibration import fit_calibration
from leansieve.evaluation.metrics import half_valid_weights
from leansieve.evaluation.page import write_report
from leansieve.evaluation.report import SPLIT_TITLES, Report, build_report, headline, summary_table
from leansieve.evaluation.scored import Scored
from leansieve.heuristic.blend import Blend
from leansieve.heuristic.config import BlendConfig
from leansieve.heuristic.lexicon import Lexicon
from leansieve.model.config import Calibration, InferenceConfig
from leansieve.model.ensemble import Ensemble
from leansieve.model.hardware import best_device
from leansieve.model.scorer import Scorer
from leansieve.recipes import Recipe
from leansieve.records import read_records
from leansieve.system import say
from leansieve.system.on_disk import DiskList
from leansieve.training.bases import BaseModel, load_adapter


@dataclass(frozen=True)
class Trained:
    """Where the train stage left its weights."""

    adapters: dict[str, Path]
    lexicon: Path | None


@dataclass(frozen=True)
class Assessment:
    calibration: Calibration
    figures: dict[str, Report]


def inference_config(recipe: Recipe, base: BaseModel) -> InferenceConfig:
    members = tuple(map(base.member_config, recipe.members))
    if not recipe.lexicon.share:
        return InferenceConfig(name=recipe.name, encoding=recipe.encoding, members=members)
    return BlendConfig(
        name=recipe.name,
        encoding=recipe.encoding,
        members=members,
        lexicon_share=recipe.lexicon.share,
        length_weight=recipe.lexicon.length_weight,
    )


def checkpoint_scorer(recipe: Recipe, trained: Trained, in_bf16: bool) -> Scorer:
    """The base with its adapters unmerged, as they were trained."""
    base, members = BaseModel(recipe), []
    for name in recipe.members:
        member = base.new_member(name, in_bf16)
        load_adapter(member, trained.adapters[name])
        members.append(member.eval().to(best_device()))
    config = inference_config(recipe, base)
    model = Ensemble(config, base.encoder, members)
    if isinstance(config, BlendConfig) and trained.lexicon:
        return Blend(model, config, Lexicon.load(trained.lexicon))
    return model


def assess(
    recipe: Recipe, scorer: Scorer, splits: Path, baselines: Baselines, reports: Path
) -> Assessment:
    """Calibrates `baselines` on the same rows."""
    scored = Scored.of(scorer, read_records(splits / "calibration.jsonl"), "calibrate")
    aim = recipe.ship.threshold
    weights = half_valid_weights(scored.labels, scored.problems) if aim == "macro_f1" else None
    fixed = None if aim == "macro_f1" else aim
    calibration = fit_calibration(scored.labels, scored.log_odds, fixed, weights)
    baselines.calibrate(scored, weights)
    say(f"Threshold: {calibration.threshold:.3f}\n")
    figures = {}
    for split, title in SPLIT_TITLES.items():
        if rows := DiskList(read_records(splits / f"{split}.jsonl")):
            report = build_report(Scored.of(scorer, rows, split), calibration, baselines)
            write_report(report, f"{recipe.name}: {title.lower()}", reports / split)
            figures[split] = headline(report)
            say(summary_table(title, figures[split]))
    return Assessment(calibration, figures)
