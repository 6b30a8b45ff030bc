"""Gets the community REPL for a toolchain. LeanInteract keeps one for every Lean since 4.8."""

import os
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from leansieve.lean.install.toolchain import Toolchain, lake_build
from leansieve.system import LeansieveError, cache_folder, digest, first_line, note

_BINARY = Path(".lake", "build", "bin", "repl.exe" if os.name == "nt" else "repl")


def repl_for(toolchain: Toolchain, project: Path | None) -> Path:
    """A REPL that is built among the project's packages needs no download."""
    for built in project.glob(f".lake/packages/*/{_BINARY.as_posix()}") if project else ():
        return built
    key = digest(toolchain.lean, toolchain.commit)[:16]
    binary = cache_folder() / _BINARY.with_stem(f"repl-{key}").name
    with FileLock(f"{binary}.lock"):
        if not binary.exists():
            note(f"Fetching and compiling the community REPL for Lean {toolchain.version}, once")
            scratch = Path(tempfile.mkdtemp(dir=cache_folder()))
            try:
                _built(toolchain, scratch).replace(binary)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return binary


def _built(toolchain: Toolchain, scratch: Path) -> Path:
    try:
        from lean_interact import LeanREPLConfig

        config = LeanREPLConfig(f"v{toolchain.version}", cache_dir=scratch, build_repl=False)
    except Exception as error:  # LeanInteract's and GitPython's errors share no base class.
        raise LeansieveError(
            f"the REPL for Lean {toolchain.version} cannot be fetched ({first_line(error)}); that "
            "needs git and GitHub, or else a built one in --repl"
        ) from None
    source = Path(config.cache_repl_dir)
    lake_build(toolchain, source)
    return source / _BINARY
