"""The Lean options that `label`, `sieve`, `prove` and recipes share."""

import os
from pathlib import Path
from typing import Literal, Self

import psutil
from pydantic import BaseModel, ConfigDict, Field, model_validator


class LeanOptions(BaseModel):
    """How to run Lean."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    project: Path | None = None
    """A Lake project whose toolchain and libraries to use."""
    workers: int | None = Field(None, ge=1)
    """Checks at a time; by default one for each core."""
    timeout: float = Field(60, gt=0, le=86_400)
    """Seconds for one check, imports not counted."""
    memory_mb: int = Field(4096, ge=1)
    """Cap on one Lean process and its children, memory-mapped libraries not counted."""
    backend: Literal["worker", "process", "repl", "kimina"] = "worker"
    repl: Path | None = None
    """The community REPL's binary, for the `repl` back end."""
    kimina_url: str | None = None
    allow_native: bool = False
    """Accept the axioms that `native_decide` and `bv_decide` add."""
    ray: str | None = None
    """The address of a Ray cluster to check on."""

    @model_validator(mode="after")
    def _backend_has_its_setting(self) -> Self:
        for backend, name, value in (
            ("repl", "repl", self.repl),
            ("kimina", "kimina_url", self.kimina_url),
        ):
            if (self.backend == backend) != (value is not None):
                raise ValueError(f"the {backend} back end and `{name}` go together")
        return self

    def worker_count(self) -> int:
        if self.workers:
            return self.workers
        affinity = getattr(psutil.Process(), "cpu_affinity", None)
        return len(affinity()) if affinity else os.cpu_count() or 1


class PinnedLean(LeanOptions):
    """A recipe's `[lean]` table."""

    toolchain: str | None = None
    mathlib_url: str | None = None
    mathlib_revision: str | None = None

    def options(self) -> LeanOptions:
        return LeanOptions(**{name: getattr(self, name) for name in LeanOptions.model_fields})
