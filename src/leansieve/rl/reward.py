"""The scorer as a reward function for TRL's trainers."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from leansieve.scoring.rows import scorer_at
from leansieve.syntax.declarations import theorems
from leansieve.syntax.fences import FENCE, lean_blocks
from leansieve.syntax.replies import file_in
from leansieve.system import FileName


def make_reward(model: FileName) -> Callable[..., list[float]]:
    """A function for `reward_funcs` that gives each completion its `p_valid`.

    `model` is a shipped folder or a server's URL. A completion with no theorem in it gets 0.
    """
    warnings.warn(
        "a policy can learn to fool this reward: confirm a sample of its best proofs with Lean",
        stacklevel=2,
    )
    scorer = scorer_at(model)

    def leansieve_reward(
        prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **_: Any
    ) -> list[float]:
        pairs = zip(prompts or [""] * len(completions), completions, strict=True)
        files = [_file_of(prompt, completion) for prompt, completion in pairs]
        scores = iter([scored.p_valid for scored in scorer.score(list(filter(None, files)))])
        return [next(scores) if file else 0.0 for file in files]

    return leansieve_reward


def _file_of(prompt: Any, completion: Any) -> str | None:
    """A chat's last fence, a whole file, or the rest of the file that the prompt began."""
    text = completion if isinstance(completion, str) else completion[-1].get("content") or ""
    start = prompt if isinstance(prompt, str) else ""
    if start.count(FENCE) % 2:
        file = start.rpartition(FENCE)[2].partition("\n")[2] + text.partition(FENCE)[0]
    elif FENCE in text or "~~~" in text or "<think>" in text:
        file = file_in(text, closed_only=True) if lean_blocks(text) else ""
    else:
        file = start + text if start.rstrip().endswith((":=", "by")) else text
    return file if theorems(file) else None
