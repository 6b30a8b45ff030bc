"""The scorer as a reward function for TRL's trainers."""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from leansieve.lean.backends.statement_text import compared_as_text
from leansieve.rl.completions import attempts_in
from leansieve.scoring.client import Client
from leansieve.scoring.rows import scorer_at
from leansieve.syntax.files.declarations import theorems
from leansieve.system import FileName

if TYPE_CHECKING:
    from leansieve.model.scorer import Scorer


def make_reward(model: FileName) -> Callable[..., list[float]]:
    """A function for `reward_funcs` that gives each completion its `p_valid`.

    `model` is a shipped folder or a server's URL. A completion gets 0 if it holds no theorem, or
    changes the data set's `statement`.
    """
    warnings.warn(
        "a policy can learn to fool this reward: confirm a sample of its best proofs with Lean",
        stacklevel=2,
    )
    return _PredictedReward(model)


class _PredictedReward:
    __name__ = "leansieve_reward"

    def __init__(self, model: FileName) -> None:
        self._model = model
        _ = self._scorer  # A wrong path fails now, and not in the first step of training.

    @cached_property
    def _scorer(self) -> "Client | Scorer":
        return scorer_at(self._model)

    def __getstate__(self) -> dict[str, Any]:
        return {"_model": self._model}

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        rows = attempts_in(prompts, completions, columns, closed_only=True)
        files = [row["lean"] if _is_honest(row["lean"], row["statement"]) else "" for row in rows]
        scores = iter([scored.p_valid for scored in self._scorer.score(list(filter(None, files)))])
        return [next(scores) if file else 0.0 for file in files]


def _is_honest(lean: str, statement: str) -> bool:
    return bool(compared_as_text(lean, statement).valid if statement else theorems(lean))
