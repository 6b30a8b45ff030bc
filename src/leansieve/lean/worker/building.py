"""Compiles our Lean worker for a toolchain, and remembers a Lean that refuses its source."""

import json
import os
import re
import shutil
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

from leansieve.lean.install.toolchain import (
    TESTED_VERSION,
    Toolchain,
    ToolFailed,
    compile_c,
    lake_build,
)
from leansieve.system import LeansieveError, beside, cache_folder, digest, note, write_text

_SOURCES = Path(__file__).parent / "program"
_REFUSED_SOURCE = re.compile(r"\.lean:\d+:\d+|Lean exited with code 1\b")
"""Every Lake names the place of an error, though each spells the file's path in its own way."""


class WorkerUnavailable(LeansieveError):
    """The worker does not compile with this Lean."""


@cache
def worker_revision() -> str:
    files = [_SOURCES / "lakefile.toml", _SOURCES / "runtime.c", *sorted(_SOURCES.rglob("*.lean"))]
    return digest([file.read_text(encoding="utf-8") for file in files])


def compiled_worker(toolchain: Toolchain, target: str = "worker") -> Path:
    """The whole worker, or its `core`. Under `lean --run`, each would hold a copy of `import Lean`."""
    key = digest(toolchain.lean, toolchain.commit, worker_revision())[:16]
    binary = cache_folder() / f"{target}-{key}{'.exe' if os.name == 'nt' else ''}"
    build, log = cache_folder() / f"worker-{key}.build", beside(binary, ".failed")
    with FileLock(f"{build}.lock"):
        # Lean would refuse the source again, but a missing C compiler may have been installed.
        is_refused = log.exists() and _REFUSED_SOURCE.search(log.read_text(encoding="utf-8"))
        if not (binary.exists() or is_refused):
            note(f"Compiling the {target} for Lean {toolchain.version}, once")
            try:
                _compile(toolchain, target, build, binary)
            except ToolFailed as failure:
                write_text(log, failure.output)
    if not binary.exists():
        raise WorkerUnavailable(
            f"leansieve's {target} does not compile with Lean {toolchain.version}, as it does with "
            f"{TESTED_VERSION}; {log} says why"
        )
    return binary


def _compile(toolchain: Toolchain, target: str, build: Path, binary: Path) -> None:
    """A build that fails or is killed stays, so that the next one goes on from there."""
    shutil.copytree(_SOURCES, build, ignore=shutil.ignore_patterns(".lake"), dirs_exist_ok=True)
    if target == "worker" and sys.platform == "linux":
        _link_runtime(toolchain, build)
    lake_build(toolchain, build, target)
    (build / ".lake" / "build" / "bin" / binary.name).with_stem(target).replace(binary)
    shutil.rmtree(build, ignore_errors=True)


def _link_runtime(toolchain: Toolchain, build: Path) -> None:
    """A lakefile.toml cannot ask for this on one platform alone."""
    compile_c(toolchain, build / "runtime.c", build / "runtime.o", "-O2")
    arguments = ["runtime.o", "-Wl,--wrap=lean_nat_gcd,--wrap=lean_sharecommon_quick"]
    settings = (_SOURCES / "lakefile.toml").read_text(encoding="utf-8")
    write_text(build / "lakefile.toml", f"moreLinkArgs = {json.dumps(arguments)}\n{settings}")
