"""Opens a work folder, and carries one of format 1 over to today's.

Format 1 is that of the releases up to f88fc4d. Only this module knows how they hashed a recipe.
"""

from functools import reduce
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from leansieve.lean.project import project_pins
from leansieve.model.config import file_digest, stored_settings
from leansieve.pipeline import workspace as files
from leansieve.pipeline.checking import listings
from leansieve.pipeline.source_files import local_content, source_inputs
from leansieve.pipeline.stages import STAGES
from leansieve.pipeline.workspace import Stamp, Workspace
from leansieve.recipes import Recipe, load_recipe
from leansieve.recipes.schema import Source
from leansieve.system import FileName, digest, note, read_json, write_json
from leansieve.system.storage import stated

_KEPT = "data/kept-settings.json"
_REVISIONS = (
    ("base.layers", 6, 3), ("training.epochs", 5, 1), ("training.steps", None, 900),
    ("training.max_minutes", 9, None), ("training.balance", "overall", "per_problem"),
    ("mutants.fragments", 0, 0.5), ("mutants.fragments", 0, 0.05),
    ("base.layers", 3, 8), ("training.steps", 300, 1200), ("training.selections", 2, 4),
    ("mutants.fragments", 0, 0.1),
    ("provers.deepseek.enabled", False, True), ("provers.kimina.enabled", False, True),
    ("dataset.statement_errors_are_failures", True, False),
)  # fmt: skip
"""The settings that our own recipes changed during format 1, with the value before and after."""
_LISTINGS = {"library names": files.NAMES, "lemmas": files.LEMMAS}
_ALWAYS_HASHED = frozenset(
    """
    model revision layers kind enabled limit weight role migrate_syntax relabel instances tactics
    per_statement per_proof harmless_share of_samples threshold require_minif2f selection test
    calibration held_out_families limits_are_failures head classes line_head line_share epochs
    max_minutes learning_rate optimizer warmup lora_rank lora_alpha lora_targets pack_tokens
    packs_per_step attempts_together balance thin_majority line_loss pair_loss precision selections
    weights timeout memory_mb backend repl kimina_url allow_native ray toolchain mathlib_url
    mathlib_revision max_tokens strip_header strip_comments compact standard_names suffix seconds
    lean_calls tactic_seconds method policy policy_url policy_key_variable policy_prompt
    policy_samples policy_max_tokens
    """.split()
)
"""Format 1 hashed these settings even at their defaults."""


def open_workspace(
    workdir: FileName, recipe: FileName | None, project: FileName | None = None
) -> Workspace:
    root, asked = Path(workdir).resolve(), load_recipe(recipe, project)
    if not (root / files.STAMPS).is_dir():
        return Workspace(root, asked)
    with FileLock(root / files.STAMPS / ".lock"):  # Each process of a training run comes here.
        stamps = {path: read_json(path) for path in (root / files.STAMPS).glob("*.json")}
        old = {
            path: s for path, s in stamps.items() if isinstance(s, dict) and s.get("format") == 1
        }
        if old and not (root / _KEPT).exists() and any(root.glob("ck/*/checkpoint-*")):
            _keep_settings(root, asked)
        work = Workspace(root, _with_kept_settings(root, asked))
        for path, stamp in old.items():
            write_json(path, stamp | {"format": files.STAMP_FORMAT, "is_of_format_1": True})
        for path in stamps:
            if (stamp := work.stamp(path.stem) or {}).pop("is_of_format_1", False):
                _restamp(work, path, stamp)
    return work


def _trained_with(recipe: Recipe) -> dict[str, Any]:
    tables = recipe.model_dump(include={"mutants", "dataset", "training"})
    found = {f"{table}.{key}": tables[table][key] for table in tables for key in tables[table]}
    found |= {f"provers.{name}.enabled": True for name in recipe.enabled_provers()}
    return found | {"base.layers": recipe.base.layers}


def _keep_settings(root: Path, asked: Recipe) -> None:
    """A folder that began to train goes on as it began, unless its user has changed the recipe."""
    saved = Recipe.model_validate(read_json(root / files.SAVED_RECIPE))
    before, now = _trained_with(saved), _trained_with(asked)
    changes = [
        (key, before.get(key, False), now.get(key, False))
        for key in sorted(before | now)
        if before.get(key) != now.get(key) and key.partition(".")[2] not in files.SPEED_SETTINGS
    ]
    if changes and all(change in _REVISIONS for change in changes):
        write_json(root / _KEPT, changes)


def _with_kept_settings(root: Path, asked: Recipe) -> Recipe:
    if not (root / _KEPT).is_file():
        return asked
    # Validating a default would turn 32 into 32.0, which format 1 hashed differently.
    settings, now = asked.model_dump(exclude_unset=True), _trained_with(asked)
    for key, before, after in read_json(root / _KEPT):
        if now.get(key, False) == after:
            *tables, name = key.split(".")
            reduce(lambda table, inner: table.setdefault(inner, {}), tables, settings)[name] = (
                before
            )
            note(f"Keeping {key} = {before}, with which this folder began; to stop, delete {_KEPT}")
    return Recipe.model_validate(settings)


def _restamp(work: Workspace, path: Path, stamp: Stamp) -> None:
    """A stamp that does not fit this recipe is left for a recipe that it does fit."""
    recipe, name = work.recipe, path.stem
    copies = {f"source-{name}": source for name, source in recipe.enabled_sources().items()}
    if source := copies.get(name):
        settings = _dumped(source, "path", "weight", "role", "mutate")
        fits = stamp["inputs"] == digest(settings, recipe.seed, _content(recipe, source))
        stamp["inputs"] = source_inputs(recipe, source)
    elif stage := STAGES.get(name):
        after = [work.content(earlier) for earlier in stage.after]
        fits = stamp["inputs"] == digest(_settings(recipe, name, stamp), after)
        sources = (*recipe.enabled_sources().values(), *recipe.decontam.against.values())
        # Mutants are good whichever Lean accepted their parents, since `label` judges them anew.
        if name == "mutate" or stamp["outside"] == digest(None) or (
            name in ("search", "download")
            and stamp["outside"] == digest([_content(recipe, source) for source in sources])
        ):  # fmt: skip
            stamp["outside"] = digest(stage.outside(recipe))
        stamp["inputs"] = stage.inputs(work)
    else:
        fits = False
    if fits:
        write_json(path, {"format": files.STAMP_FORMAT, **stamp})


def first_member_folder(work: Workspace, name: str) -> Path | None:
    """The folder in which a release of format 1 trained this member, if one did."""
    member = _dumped(work.recipe.members[name], "weight")
    job = digest(_training(work.recipe), member, work.content("dataset"))
    folder = work / "ck" / f"{name}-{job[:10]}"
    return folder if folder.is_dir() else None


def _dumped(table: BaseModel, *ignored: str) -> dict[str, Any]:
    return stated(table, *ignored) | table.model_dump(include=set(_ALWAYS_HASHED) - {*ignored})


def _lean(recipe: Recipe, *ignored: str) -> dict[str, Any]:
    usual = ["own_code"] if recipe.lean.own_code else []
    lean = _dumped(recipe.lean, "project", "workers", "native_tactics", *usual, *ignored)
    pins = ("toolchain", "mathlib_revision")
    return lean | {pin: lean[pin] and lean[pin].replace("v4.33.1", "v4.33.0") for pin in pins}


def _content(recipe: Recipe, source: Source) -> list[Any]:
    if source.kind != "search":
        return local_content(source)
    search = recipe.search
    models = [path and stored_settings(path) for path in (search.model, search.value)]
    settings = _dumped(search, "model", "value", "index", "statements", "repairs")
    identity = digest(settings, models, *([file_digest(search.index)] if search.index else []))
    return [*local_content(source), identity, _lean(recipe), project_pins(recipe.lean.project)]


def _training(recipe: Recipe) -> Any:
    base = _dumped(recipe.base) | {"model": Path(recipe.base.model).name}
    training = _dumped(recipe.training, *files.SPEED_SETTINGS)
    weights = {name: source.weight for name, source in recipe.enabled_sources().items()}
    return recipe.seed, base, _dumped(recipe.encoding), training, weights


def _settings(recipe: Recipe, stage: str, stamp: Stamp) -> Any:
    """What format 1 hashed of the recipe for this stage."""
    seed, lexicon, enabled = recipe.seed, recipe.lexicon, recipe.enabled_sources()
    sources = [
        {name: _dumped(source, "path", "weight", "mutate") for name, source in table.items()}
        for table in (enabled, recipe.decontam.against)
    ]
    lean = _lean(recipe, "repl", "kimina_url", "ray")
    listed = [n for n, file in _LISTINGS.items() if file in stamp["outputs"]]
    needed = [n for n, file in _LISTINGS.items() if file in listings(recipe)]
    members = {name: _dumped(member) for name, member in recipe.members.items()}
    weights = {name: member.weight for name, member in recipe.members.items() if member.weight != 1}
    shares = weights, lexicon.share, *filter(None, [lexicon.length_weight])
    blend = [shares] if weights or lexicon.share else []
    return {
        "download": (seed, sources, _dumped(recipe.decontam, "against")),
        "generate": (seed, _dumped(recipe.battery), STAGES["generate"].settings(recipe)[2]),
        "mutate": (seed, _dumped(recipe.mutants), {name: enabled[name].mutate for name in enabled}),
        "label": (lean, *listed) if listed else lean,
        "dataset": (seed, _dumped(recipe.dataset), _dumped(recipe.encoding)),
        "train": (_training(recipe), members, *["lexicon"] * bool(lexicon.share), *needed),
        "evaluate": shares if blend else None,
        "ship": (recipe.name, recipe.description, _dumped(recipe.ship), *blend),
    }.get("download" if stage == "search" else stage)
