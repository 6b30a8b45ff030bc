"""Tells one build of a project's libraries from another."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from leansieve.lean.install.toolchain import Toolchain
from leansieve.model.config import file_digest
from leansieve.system import beside, digest


@lru_cache(maxsize=4)
def library_revisions(toolchain: Toolchain) -> tuple[str, str]:
    """Hashes of a project's libraries: by their content, and by their files' times."""
    files = [(name, file, file.stat()) for name, file in _compiled_modules(toolchain)]
    contents = [
        (name, stat.st_size, _content(file)) for name, file, stat in files if _is_module(file)
    ]
    return digest(contents), digest(
        [(name, stat.st_size, stat.st_mtime_ns) for name, _, stat in files]
    )


def _compiled_modules(toolchain: Toolchain) -> Iterator[tuple[str, Path]]:
    for folder in toolchain.library_folders():
        for file in sorted(folder.rglob("*.olean*")):
            yield file.relative_to(folder).as_posix(), file


def _is_module(file: Path) -> bool:
    return file.suffix in (".olean", ".private")


def _content(file: Path) -> str:
    """Lake's hash, where it left one, saves reading gigabytes."""
    hashed = beside(file, ".hash")
    return hashed.read_text(encoding="utf-8") if hashed.is_file() else file_digest(file)
