"""Predicts whether Lean 4 will accept a proof. The names here are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leansieve.client import Client
    from leansieve.decontam.filtering import decontaminate
    from leansieve.errors import LeansieveError
    from leansieve.evaluation.jobs import calibrate, evaluate
    from leansieve.gen.migration import migrate
    from leansieve.lean.labelling import label
    from leansieve.lean.options import LeanOptions
    from leansieve.pipeline.loop import run_loop
    from leansieve.pipeline.runner import run
    from leansieve.recipes.searching import SearchOptions
    from leansieve.records import read_records
    from leansieve.reward import make_reward
    from leansieve.scoring import load_scorer, score
    from leansieve.search.job import prove
    from leansieve.search.proof import Proof, TacticError
    from leansieve.sieve.job import run_sieve

__version__ = "0.1.0"
__all__ = [
    "Client",
    "LeanOptions",
    "LeansieveError",
    "Proof",
    "SearchOptions",
    "TacticError",
    "calibrate",
    "decontaminate",
    "evaluate",
    "label",
    "load_scorer",
    "make_reward",
    "migrate",
    "prove",
    "read_records",
    "run",
    "run_loop",
    "run_sieve",
    "score",
]

# Loaded on first use, so that labelling never waits for torch.
_HOMES = {
    "Client": "client",
    "LeanOptions": "lean.options",
    "LeansieveError": "errors",
    "Proof": "search.proof",
    "TacticError": "search.proof",
    "SearchOptions": "recipes.searching",
    "prove": "search.job",
    "run_loop": "pipeline.loop",
    "calibrate": "evaluation.jobs",
    "decontaminate": "decontam.filtering",
    "evaluate": "evaluation.jobs",
    "label": "lean.labelling",
    "load_scorer": "scoring",
    "make_reward": "reward",
    "migrate": "gen.migration",
    "read_records": "records",
    "run": "pipeline.runner",
    "score": "scoring",
    "run_sieve": "sieve.job",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leansieve' has no attribute {name!r}")
    import_module("leansieve.model.threads").share_cores()  # Before any of them imports torch.
    return getattr(import_module(f"leansieve.{_HOMES[name]}"), name)
