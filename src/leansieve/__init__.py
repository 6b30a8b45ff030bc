"""Predicts whether Lean 4 will accept a proof. The names here are the whole public API."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leansieve.decontam.filtering import decontaminate as decontaminate
    from leansieve.evaluation.job import evaluate as evaluate
    from leansieve.gen.migration.job import migrate as migrate
    from leansieve.lean.checker import Checker as Checker
    from leansieve.lean.labelling import label as label
    from leansieve.lean.options import LeanOptions as LeanOptions
    from leansieve.pipeline.loop import run_loop as run_loop
    from leansieve.pipeline.runner import run as run
    from leansieve.recipes.searching import SearchOptions as SearchOptions
    from leansieve.rl.export import export as export
    from leansieve.rl.lean_reward import compute_score as compute_score
    from leansieve.rl.lean_reward import make_lean_reward as make_lean_reward
    from leansieve.rl.reward import make_reward as make_reward
    from leansieve.rl.summary import summarize as summarize
    from leansieve.scoring.client import Client as Client
    from leansieve.scoring.rows import load_scorer as load_scorer
    from leansieve.scoring.rows import score as score
    from leansieve.search.hints.indexing import build_index as build_index
    from leansieve.search.job import prove as prove
    from leansieve.search.proof import Proof as Proof
    from leansieve.search.proof import TacticError as TacticError
    from leansieve.search.repair.job import repair as repair
    from leansieve.shipping.recalibration import calibrate as calibrate
    from leansieve.sieve.job import run_sieve as run_sieve
    from leansieve.system.errors import LeansieveError as LeansieveError

    read_records: Callable[..., Iterator[dict[str, Any]]]

__version__ = "0.1.0"

# Loaded on first use, so that labelling never waits for torch.
_HOMES = {
    "Checker": "lean.checker",
    "Client": "scoring.client",
    "LeanOptions": "lean.options",
    "LeansieveError": "system.errors",
    "Proof": "search.proof",
    "TacticError": "search.proof",
    "SearchOptions": "recipes.searching",
    "build_index": "search.indexing",
    "repair": "search.repair.job",
    "prove": "search.job",
    "run_loop": "pipeline.loop",
    "calibrate": "shipping.recalibration",
    "decontaminate": "decontam.filtering",
    "evaluate": "evaluation.job",
    "label": "lean.labelling",
    "load_scorer": "scoring.rows",
    "compute_score": "rl.lean_reward",
    "export": "rl.export",
    "summarize": "rl.summary",
    "make_lean_reward": "rl.lean_reward",
    "make_reward": "rl.reward",
    "migrate": "gen.migration",
    "read_records": "records",
    "run": "pipeline.runner",
    "score": "scoring.rows",
    "run_sieve": "sieve.job",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leansieve' has no attribute {name!r}")
    # Before any of them imports torch.
    import_module("leansieve.model.process_settings").share_cores()
    return getattr(import_module(f"leansieve.{_HOMES[name]}"), name)
