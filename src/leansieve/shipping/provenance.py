"""Puts the evidence of how a model was made into its folder: the recipe, the logs and the source."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leansieve.recipes import Recipe
from leansieve.system import write_json, write_text

_TRAINING = Path(__file__).parents[1] / "training"
_SOURCES = ("finetune.py", "bases.py", "examples.py", "loss.py", "optimizer.py", "selection.py")


def write_provenance(folder: Path, recipe: Recipe, logs: Sequence[Path]) -> list[str]:
    """Returns the files that it wrote, as paths within the folder."""
    evidence = folder / "evidence"
    # A prover's address and command may hold a key.
    private: Any = {
        "provers": {"__all__": {"url", "start"}},
        "lean": {"kimina_url", "ray", "mathlib_url"},
    }
    write_json(evidence / "recipe.json", _without_paths(recipe.model_dump(exclude=private)))
    for log in logs:
        write_text(evidence / log.name, log.read_text(encoding="utf-8"))
    sources = (f"# {name}\n\n{(_TRAINING / name).read_text(encoding='utf-8')}" for name in _SOURCES)
    write_text(evidence / "training-source.txt", "\n\n".join(sources))
    return sorted(file.relative_to(folder).as_posix() for file in evidence.iterdir())


def public_name(place: str | Path) -> str:
    """A local folder's path is nobody else's business."""
    return Path(place).name if Path(place).is_absolute() else str(place)


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(inner) for key, inner in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_without_paths, value))
    return public_name(value) if isinstance(value, str | Path) else value
