"""Reads a recipe file and the ones that it extends."""

import json
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from leansieve.recipes.schema import RECIPE_FORMAT, Recipe
from leansieve.system import FileName, LeansieveError, describe

_PACKAGED = Path(__file__).parent
_PATH_SETTINGS = ("path", "project", "repl", "value", "index", "template_file")


def load_recipe(recipe: FileName | None = None, project: FileName | None = None) -> Recipe:
    """`recipe` is a TOML file or the name of a packaged recipe; None is `default`.

    `project` is the user's own Lake project, which takes the place of the recipe's and its pins.
    """
    path = _locate(str(recipe or "default"), Path())
    settings = {"name": path.stem} | _settings(path, ())
    if project and isinstance(lean := settings.get("lean", {}), dict):
        unpinned = dict.fromkeys(("toolchain", "mathlib_url", "mathlib_revision"))
        settings["lean"] = lean | unpinned | {"project": Path(project).expanduser().resolve()}
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise LeansieveError(f"{path}: {describe(error)}") from None


def _locate(recipe: str, folder: Path) -> Path:
    for path in (folder / recipe, _PACKAGED / f"{recipe}.toml"):
        if path.is_file():
            return path
    packaged = ", ".join(sorted(path.stem for path in _PACKAGED.glob("*.toml")))
    raise LeansieveError(f"{folder / recipe}: no such recipe file (packaged ones: {packaged})")


def _settings(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise LeansieveError(f"{path}: extends itself")
    data = path.read_bytes()
    try:
        settings = tomllib.loads(data.decode(json.detect_encoding(data)))
    except (ValueError, RecursionError) as error:
        raise LeansieveError(f"{path}: not valid TOML: {error}") from None
    if settings.get("format", RECIPE_FORMAT) != RECIPE_FORMAT:
        raise LeansieveError(f"{path}: format {settings['format']} needs a newer leansieve")
    settings.pop("earlier", None)  # Copies of our recipes of release f88fc4d have this table.
    _anchor_paths(settings, path.resolve().parent)
    if isinstance(search := settings.get("search"), dict) and isinstance(search.get("model"), str):
        search["model"] = (path.parent / search["model"]).resolve()  # Never a hub's name.
    if (parent := settings.pop("extends", None)) is None:
        return settings
    inherited = _settings(_locate(str(parent), path.parent), (*children, path.resolve()))
    return _merged(inherited, settings)


def _anchor_paths(settings: dict[str, Any], folder: Path) -> None:
    """Paths count from the file that states them. A model is a path if it starts like one."""

    def model(name: Any) -> Any:
        is_path = isinstance(name, str) and name.startswith(("./", "../", "~"))
        return str((folder / Path(name).expanduser()).resolve()) if is_path else name

    for key, value in settings.items():
        if isinstance(value, dict):
            _anchor_paths(value, folder)
        elif key in _PATH_SETTINGS and isinstance(value, str):
            settings[key] = (folder / Path(value).expanduser()).resolve()
        elif key == "model":
            settings[key] = model(value)
        elif key in ("models", "policy") and isinstance(value, list):
            settings[key] = [model(name) for name in value]


def _merged(inherited: dict[str, Any], stated: dict[str, Any]) -> dict[str, Any]:
    merged = dict(inherited)
    # A revision belongs to the model that it was stated for.
    if "model" in stated or "models" in stated:
        merged.pop("revision", None)
    # `steps` would overrule the `epochs` that the extending recipe asks for.
    if "epochs" in stated:
        merged.pop("steps", None)
    for key, value in stated.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both_tables else value
    return merged
