"""The Lean options that `label`, `sieve`, `prove` and recipes share."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from leansieve.lean.processes.confinement import can_confine
from leansieve.system.capacity import usable_cores, usable_memory_mb
from leansieve.system.storage import stated

Backend = Literal["worker", "core", "repl", "process", "kimina"]


class LeanOptions(BaseModel):
    """How to run Lean."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    project: Path | None = None
    """A Lake project whose toolchain and libraries to use."""
    workers: int | None = Field(None, ge=1)
    """Checks at a time; by default one for each core, as far as the memory goes."""
    timeout: float = Field(60, gt=0, le=86_400)
    """Seconds for one check, imports not counted."""
    memory_mb: int = Field(4096, ge=1)
    """Cap on one Lean process and its children, memory-mapped libraries not counted."""
    backend: Backend = "worker"
    """With `worker`, the next best takes its place where it does not work."""
    repl: Path | None = None
    """The community REPL's binary, if leansieve is not to fetch and build one."""
    kimina_url: str | None = None
    allow_native: bool = False
    """Accept the axioms that `native_decide` and `bv_decide` add."""
    ray: str | None = None
    """The address of a Ray cluster to check on."""
    native_tactics: bool = True
    """Run Mathlib's tactics as machine code, which is compiled once for each project."""

    all_messages: bool = False
    """Go on after the first error, and report every message."""
    own_code: bool | None = None
    """Check files that run code of their own, such as `#eval` and macros. By default that is done
    wherever Lean can be confined."""

    @model_validator(mode="before")
    @classmethod
    def _implied_backend(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not (given.get("repl") or given.get("kimina_url")):
            return given
        return {"backend": "repl" if given.get("repl") else "kimina"} | given

    @model_validator(mode="after")
    def _backend_has_its_setting(self) -> Self:
        if (self.backend == "kimina") != (self.kimina_url is not None):
            raise ValueError("the kimina back end and `kimina_url` go together")
        if self.repl and self.backend != "repl":
            raise ValueError("`repl` is for the repl back end")
        if self.own_code is False and self.backend == "kimina":
            raise ValueError("a Kimina server decides for itself whether to run a file's code")
        return self

    @property
    def is_strict(self) -> bool:
        """Whether the back end is our worker, which reads Lean's environment and not its messages."""
        return self.backend in ("worker", "core")

    @property
    def runs_own_code(self) -> bool:
        return can_confine() if self.own_code is None else self.own_code

    def worker_count(self) -> int:
        if self.workers:
            return self.workers
        # Few checks come near the cap, so each worker is counted at half of it.
        return max(1, min(usable_cores(), 2 * usable_memory_mb() // self.memory_mb))

    def verdict_settings(self, *ignored: str) -> dict[str, Any]:
        """The options that can change a verdict, but for the project, which is a path."""
        return stated(self, "project", "workers", "native_tactics", *ignored)


class PinnedLean(LeanOptions):
    """A recipe's `[lean]` table."""

    toolchain: str | None = None
    mathlib_url: str | None = None
    mathlib_revision: str | None = None

    def options(self) -> LeanOptions:
        return LeanOptions(**{name: getattr(self, name) for name in LeanOptions.model_fields})
