"""The stages in order, with what each depends on."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from leansieve.gen.sampling import sampling_settings
from leansieve.lean import verdict
from leansieve.lean.project import project_pins
from leansieve.pipeline import checking, data
from leansieve.pipeline.source_files import local_content, search_settings
from leansieve.pipeline.workspace import Workspace, training_settings
from leansieve.recipes import Recipe


@dataclass(frozen=True)
class Stage:
    name: str
    target: str
    """The `make` target that runs it."""
    run: Callable[[Workspace], data.Result]
    after: tuple[str, ...]
    """The stages whose files it reads."""
    settings: Callable[[Recipe], Any]
    """The part of the recipe that decides its result; never a path."""
    outside: Callable[[Recipe], Any] = lambda _: None
    """What it reads outside the work folder. Looked at only when this stage is asked for."""


def _download_settings(recipe: Recipe) -> Any:
    tables = (recipe.enabled_sources(), recipe.decontam.against)
    ignored = {"path", "weight", "mutate"}
    sources = [
        {name: table[name].model_dump(exclude=ignored) for name in table} for table in tables
    ]
    return recipe.seed, sources, recipe.decontam.model_dump(exclude={"against"})


def _local_sources(recipe: Recipe) -> Any:
    sources = (*recipe.enabled_sources().values(), *recipe.decontam.against.values())
    return [local_content(source) + search_settings(recipe, source) for source in sources]


def _generate_settings(recipe: Recipe) -> Any:
    provers = {
        name: (sampling_settings(prover), prover.samples, prover.statements)
        for name, prover in recipe.enabled_provers().items()
    }
    return recipe.seed, recipe.battery.model_dump(), provers


def _mutate_settings(recipe: Recipe) -> Any:
    chosen = {name: source.mutate for name, source in recipe.enabled_sources().items()}
    return recipe.seed, recipe.mutants.model_dump(), chosen


def _label_settings(recipe: Recipe) -> Any:
    return recipe.lean.verdict_settings("repl", "kimina_url", "ray")


def _label_stage_settings(recipe: Recipe) -> Any:
    settings = _label_settings(recipe)
    return (settings, *_from_library(recipe)) if recipe.lexicon.library_names else settings


def _from_library(recipe: Recipe) -> list[str]:
    return ["library names"] * recipe.lexicon.library_names + ["lemmas"] * recipe.lexicon.simulates


def _lean_in_use(recipe: Recipe) -> Any:
    return [*project_pins(recipe.lean.project), verdict.RULES]


def _lean_for_parents(recipe: Recipe) -> Any:
    return (_label_settings(recipe), _lean_in_use(recipe)) if recipe.mutants.are_wanted else None


def _dataset_settings(recipe: Recipe) -> Any:
    return recipe.seed, recipe.dataset.model_dump(), recipe.encoding.model_dump()


def _train_settings(recipe: Recipe) -> Any:
    members = {name: member.model_dump() for name, member in recipe.members.items()}
    lexicon = ["lexicon"] if recipe.lexicon.share else []
    return training_settings(recipe), members, *lexicon, *_from_library(recipe)


def _blend_settings(recipe: Recipe) -> Any:
    """What changes the scores though no trained file changes. None keeps older stamps good."""
    weights = {name: member.weight for name, member in recipe.members.items() if member.weight != 1}
    blend = weights, recipe.lexicon.share, *filter(None, [recipe.lexicon.length_weight])
    return blend if weights or recipe.lexicon.share else None


def _ship_settings(recipe: Recipe) -> Any:
    blend = filter(None, [_blend_settings(recipe)])
    return recipe.name, recipe.description, recipe.ship.model_dump(), *blend


def _with_torch(stage: str) -> Callable[[Workspace], data.Result]:
    """Imported only when it runs, so that the data stages never wait for torch."""
    return lambda work: getattr(import_module("leansieve.pipeline.model"), stage)(work)


_MADE = ("download", "generate", "mutate")
STAGES = {
    stage.name: stage
    for stage in (
        Stage("search", "data", data.search, (), _download_settings, _local_sources),
        Stage("download", "data", data.download, (), _download_settings, _local_sources),
        Stage("generate", "data", data.generate, ("download",), _generate_settings),
        Stage("mutate", "data", checking.mutate, _MADE[:2], _mutate_settings, _lean_for_parents),
        Stage(
            "label", "label", checking.label_attempts, _MADE, _label_stage_settings, _lean_in_use
        ),
        Stage("decontam", "train", data.decontaminate, ("download", "label"), lambda _: None),
        Stage("dataset", "train", data.build_dataset, ("decontam",), _dataset_settings),
        Stage("train", "train", _with_torch("train"), ("dataset",), _train_settings),
        Stage("evaluate", "train", _with_torch("evaluate"), ("dataset", "train"), _blend_settings),
        Stage(
            "ship", "ship", _with_torch("ship"), ("dataset", "train", "evaluate"), _ship_settings
        ),
    )
}
