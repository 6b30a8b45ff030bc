"""The search options that `prove`, the Python API and a recipe's `[search]` table share."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class SearchOptions(BaseModel):
    """How to search for a proof."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seconds: float = Field(30, gt=0, le=86_400)
    """For one theorem, imports and the final check not counted."""
    lean_calls: int | None = Field(None, ge=1)
    """For one theorem: tactics run, and checks of a finished proof."""
    tactic_seconds: float = Field(2, gt=0)
    method: Literal["mcts", "best-first"] = "mcts"
    model: Path | None = None
    """A shipped verifier, whose line head orders and prunes steps."""
    value: Path | None = None
    """A shipped value model, which scores goals."""
    index: Path | None = None
    """What `build_index` wrote. Steps that closed similar goals are tried too."""
    policy: tuple[str, ...] = ()
    """A local transformers model, or an endpoint's models in rotation; empty for the built-in."""
    policy_url: str | None = None
    policy_key_variable: str | None = None
    policy_prompt: Literal["completion", "chat"] = "chat"
    policy_samples: int = Field(4, ge=1)
    """Replies asked for at a time."""
    policy_max_tokens: int = Field(256, ge=1)

    @model_validator(mode="after")
    def _policy_is_whole(self) -> Self:
        if self.policy_url and not self.policy:
            raise ValueError("`policy_url` needs the model's name as `policy`")
        if not self.policy_url and (len(self.policy) > 1 or self.policy_key_variable):
            raise ValueError("several `policy` models, and a key, need a `policy_url`")
        return self


class SearchSettings(SearchOptions):
    """A recipe's `[search]` table."""

    statements: int = Field(200, ge=1)
    """How many each round of the loop searches."""
    repairs: int = Field(0, ge=0)
    """For how many unproved theorems each round repairs the provers' attempts."""
