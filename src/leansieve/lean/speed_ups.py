"""What makes Lean faster on a project with Mathlib. It is prepared once for all of a pool's checkers."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from leansieve.lean.allocator import allocator_variables
from leansieve.lean.native import native_tactics
from leansieve.lean.toolchain import Toolchain


@dataclass(frozen=True)
class SpeedUps:
    library: Path | None = None
    """Mathlib's tactics as machine code."""
    variables: dict[str, str] = field(default_factory=dict)
    """All that Lean needs in its environment."""


@lru_cache(maxsize=4)
def speed_ups(toolchain: Toolchain, wanted: bool) -> SpeedUps:
    library = native_tactics(toolchain) if wanted else None
    allocator = allocator_variables(toolchain) if library else {}
    return SpeedUps(library, toolchain.environment() | allocator)
