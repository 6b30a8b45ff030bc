"""The stages in order, with what each depends on."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from leansieve.gen.provers.sampling import sampling_settings
from leansieve.lean import verdict
from leansieve.lean.project import project_pins
from leansieve.pipeline import checking, data
from leansieve.pipeline.source_files import local_content, search_settings
from leansieve.pipeline.workspace import Stamp, Workspace, training_settings
from leansieve.recipes import Recipe
from leansieve.system.storage import digest, stated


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
    listings: Callable[[Recipe], list[str]] = lambda _: []
    """The files that it writes only for a recipe that needs them."""

    def inputs(self, work: Workspace) -> str:
        return digest(self.settings(work.recipe), [work.content(name) for name in self.after])

    def fits(self, work: Workspace, stamp: Stamp) -> bool:
        is_whole = stamp["outputs"].keys() >= set(self.listings(work.recipe))
        return bool(is_whole and stamp["inputs"] == self.inputs(work))


def _download_settings(recipe: Recipe) -> Any:
    sources = [
        {name: stated(source, "path", "weight", "mutate") for name, source in table.items()}
        for table in (recipe.enabled_sources(), recipe.decontam.against)
    ]
    return recipe.seed, sources, stated(recipe.decontam, "against")


def _local_sources(recipe: Recipe) -> Any:
    sources = (*recipe.enabled_sources().values(), *recipe.decontam.against.values())
    return [local_content(source) + search_settings(recipe, source) for source in sources]


def _generate_settings(recipe: Recipe) -> Any:
    provers = {
        name: (sampling_settings(prover), prover.samples, prover.statements)
        for name, prover in recipe.enabled_provers().items()
    }
    return recipe.seed, stated(recipe.battery), provers, stated(recipe.screening)


def _mutate_settings(recipe: Recipe) -> Any:
    chosen = {name: source.mutate for name, source in recipe.enabled_sources().items()}
    return recipe.seed, stated(recipe.mutants), chosen


def _label_settings(recipe: Recipe) -> Any:
    return recipe.lean.verdict_settings("repl", "kimina_url", "ray")


def _lean_in_use(recipe: Recipe) -> Any:
    return [*project_pins(recipe.lean.project), verdict.RULES]


def _lean_for_parents(recipe: Recipe) -> Any:
    return (_label_settings(recipe), _lean_in_use(recipe)) if recipe.mutants.are_wanted else None


def _dataset_settings(recipe: Recipe) -> Any:
    return recipe.seed, stated(recipe.dataset), stated(recipe.encoding)


def _train_settings(recipe: Recipe) -> Any:
    members = {name: stated(member) for name, member in recipe.members.items()}
    return training_settings(recipe), members, bool(recipe.lexicon.share), checking.listings(recipe)


def _blend_settings(recipe: Recipe) -> Any:
    return stated(recipe.lexicon), [member.weight for member in recipe.members.values()]


def _ship_settings(recipe: Recipe) -> Any:
    return recipe.name, recipe.description, stated(recipe.ship), _blend_settings(recipe)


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
            "label",
            "label",
            checking.label_attempts,
            _MADE,
            _label_settings,
            _lean_in_use,
            checking.listings,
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
