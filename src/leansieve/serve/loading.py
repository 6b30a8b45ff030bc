"""Opens a shipped folder. One that serves the model alone does not even hold `heuristic`."""

from pathlib import Path

from ..model.config import InferenceConfig, Precision, parsed_config, stored_settings, verify_files
from ..model.scorer import Scorer

_BLEND_SETTINGS = {"lexicon_share", "length_weight", "adaptation"}


def read_config(folder: Path) -> InferenceConfig:
    if _BLEND_SETTINGS.isdisjoint(stored_settings(folder)):
        return parsed_config(folder, InferenceConfig)
    from ..heuristic.config import BlendConfig

    return parsed_config(folder, BlendConfig)


def load_folder(folder: Path, precision: Precision | None = None) -> Scorer:
    config = read_config(folder)
    verify_files(folder, config)
    from ..model.ensemble import Ensemble  # A wrong folder is refused before torch's slow import.

    model = Ensemble.load(folder, config, precision)
    if type(config) is InferenceConfig:
        return model
    from ..heuristic.blend import Blend

    return Blend.load(folder, model)
