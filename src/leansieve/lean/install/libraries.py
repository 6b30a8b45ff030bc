"""Tells one build of a project's libraries from another."""

# ruff: noqa: PTH116, PTH206
# Mathlib has 50,000 such files, and `Path` would take seconds over them.

import os
from functools import lru_cache
from pathlib import Path

from leansieve.lean.install.toolchain import Toolchain
from leansieve.model.config import file_digest
from leansieve.system import digest


@lru_cache(maxsize=4)
def library_revisions(toolchain: Toolchain) -> tuple[str, str]:
    """Hashes of a project's libraries: by their content, and by their files' times."""
    contents, times = [], []
    for folder in map(str, toolchain.library_folders()):
        for file in _compiled_files(folder):
            name, stat = file[len(folder) + 1 :].replace(os.sep, "/"), os.stat(file)
            times.append((name, stat.st_size, stat.st_mtime_ns))
            if name.endswith((".olean", ".private")):
                contents.append((name, stat.st_size, _content(file)))
    return digest(contents), digest(times)


def _compiled_files(folder: str) -> list[str]:
    found = (
        parent + os.sep + name
        for parent, _, names in os.walk(folder)
        for name in names
        if ".olean" in name
    )
    return sorted(found, key=lambda file: os.path.normcase(file).split(os.sep))


def _content(file: str) -> str:
    """Lake's hash, where it left one, saves reading gigabytes."""
    try:
        return Path(f"{file}.hash").read_text(encoding="utf-8")
    except FileNotFoundError:
        return file_digest(Path(file))
