"""Copies a shipped folder, with probabilities and threshold fitted to a user's labelled rows."""

import shutil
from pathlib import Path

from leansieve.dataset.labels import label_of
from leansieve.evaluation.baselines import BASELINES_FILE, Baselines
from leansieve.evaluation.calibration import fit_calibration
from leansieve.evaluation.job import labelled_rows
from leansieve.evaluation.scored import Scored
from leansieve.heuristic.config import ADAPTED_FORMAT, BlendConfig
from leansieve.model.config import CONFIG_NAME, SHIP_FORMAT, Calibration, InferenceConfig
from leansieve.records import Fields
from leansieve.scoring.rows import load_scorer
from leansieve.shipping.adapting import fit_adaptation, require_enough
from leansieve.shipping.bundle import write_serving_code
from leansieve.shipping.card import INFO_FILE, write_card
from leansieve.system import FileName, LeansieveError, atomic_folder, read_json, write_json

MIN_CALIBRATION_ROWS = 5
"""Calibration needs this many rows of each verdict."""


def calibrate(
    source: FileName,
    model: FileName,
    out: FileName,
    *,
    threshold: float | None = None,
    adapt: bool = False,
    fields: Fields = None,
) -> Calibration:
    """Copies `model` to `out`, with probabilities and threshold fitted to `source`.

    With `adapt`, it also learns what marks the valid attempts there, which changes their order.
    """
    model, out = Path(model), Path(out)
    if threshold is not None and not 0 <= threshold <= 1:
        raise LeansieveError(f"the threshold is {threshold}; it must be from 0 to 1")
    if out.resolve().is_relative_to(model.resolve()):
        raise LeansieveError(f"{out}: give a new folder, outside the model's own")
    if Path(source).resolve().is_relative_to(out.resolve()):
        raise LeansieveError(f"{out}: holds the input, which would be lost; give a new folder")
    require_replaceable(out)
    rows = labelled_rows(source, fields)
    labels = [label_of(row) for row in rows]
    if min(labels.count(True), labels.count(False)) < MIN_CALIBRATION_ROWS:
        raise LeansieveError(
            f"{source}: has {labels.count(True)} valid and {labels.count(False)} invalid rows; "
            f"calibration needs {MIN_CALIBRATION_ROWS} of each, and does better with hundreds"
        )
    scorer, info = load_scorer(model), read_json(model / INFO_FILE)
    if adapt:
        require_enough(source, rows)
        if isinstance(scorer.config, BlendConfig):
            unadapted = {"format": SHIP_FORMAT, "adaptation": None}
            scorer.config = scorer.config.model_copy(update=unadapted)
        info.pop("adapted_to", None)
    scored, config = Scored.of(scorer, rows), scorer.config
    if adapt and isinstance(config, BlendConfig) and not config.lexicon_share:
        config = InferenceConfig(**config.model_dump(include=set(InferenceConfig.model_fields)))
    log_odds, used = scored.log_odds, {"file": Path(source).name, "rows": len(scored.rows)}
    if adapt and (fit := fit_adaptation(scored)):
        config = BlendConfig(
            **config.model_dump() | {"format": ADAPTED_FORMAT, "adaptation": fit.adaptation}
        )
        log_odds, info["adapted_to"] = fit.held_out, used | {"auroc": fit.aurocs}
    calibration = fit_calibration(scored.labels, log_odds, threshold)
    baselines = Baselines.load(model / BASELINES_FILE)
    baselines.calibrate(scored)
    config, info["recalibrated_on"] = config.model_copy(update={"calibration": calibration}), used
    with atomic_folder(out) as draft:
        shutil.copytree(
            model, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__py*")
        )
        # The folder must serve the code with which it was just calibrated.
        write_serving_code(draft, config)
        write_json(draft / CONFIG_NAME, config.model_dump())
        baselines.save(draft / BASELINES_FILE)
        write_card(draft, config, info)
    return calibration


def require_replaceable(folder: Path) -> None:
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_free and not any((folder / name).is_file() for name in (CONFIG_NAME, INFO_FILE)):
        raise LeansieveError(f"{folder}: exists and is no shipped model, so it is not replaced")
