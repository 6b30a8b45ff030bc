"""What makes Lean faster on a project with Mathlib. It is prepared once for all of a pool's checkers."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.processes.child import Processes
from leansieve.lean.processes.confinement import files_of
from leansieve.lean.speedups.allocator import allocator_variables
from leansieve.lean.speedups.native import native_tactics


@dataclass(frozen=True)
class SpeedUps:
    library: Path | None
    """Mathlib's tactics as machine code."""
    variables: dict[str, str]
    """All that Lean needs in its environment."""
    readable: list[Path]
    """All that it needs to read."""

    def processes(self, memory_mb: int, *also_readable: Path) -> Processes:
        return Processes(self.variables, [*self.readable, *also_readable], memory_mb)


@lru_cache(maxsize=4)
def speed_ups(toolchain: Toolchain, wanted: bool) -> SpeedUps:
    library = native_tactics(toolchain) if wanted else None
    allocator = allocator_variables(toolchain) if library else {}
    ours = [library, *(Path(file).parent for file in allocator.values())] if library else []
    return SpeedUps(library, toolchain.environment() | allocator, [*files_of(toolchain), *ours])
