"""Keys for all that a verdict depends on but the file: the rules, the options, Lean and its libraries."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leansieve.lean.options import LeanOptions
from leansieve.lean.toolchain import Toolchain
from leansieve.lean.verdict import RULES
from leansieve.model.config import file_digest
from leansieve.system import beside, digest

_FIRST_WORKER_RULES = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"


class Identity(NamedTuple):
    key: str
    """The same on every machine that has the same Lean and libraries."""
    first_key: str
    """What the first rules stored verdicts under. It rests on the files' times."""


def identity_of(options: LeanOptions, toolchain: Toolchain | None, lean_name: str) -> Identity:
    def key(rules: int | str, libraries: object) -> str:
        lean = (toolchain.commit, digest(libraries)) if toolchain else options.kimina_url
        return digest(options.backend, options.allow_native, rules, lean, lean_name)

    files = [(name, file, file.stat()) for name, file in _compiled_modules(toolchain)]
    return Identity(
        key(
            RULES,
            [
                (name, stat.st_size, _content(file))
                for name, file, stat in files
                if _is_module(file)
            ],
        ),
        key(
            _FIRST_WORKER_RULES if options.backend == "worker" else 1,
            [(name, stat.st_size, stat.st_mtime_ns) for name, _, stat in files],
        ),
    )


def _compiled_modules(toolchain: Toolchain | None) -> Iterator[tuple[str, Path]]:
    for folder in toolchain.library_folders() if toolchain else ():
        for file in sorted(folder.rglob("*.olean*")):
            yield file.relative_to(folder).as_posix(), file


def _is_module(file: Path) -> bool:
    return file.suffix in (".olean", ".private")


def _content(file: Path) -> str:
    """Lake's hash, where it left one, saves reading gigabytes."""
    hashed = beside(file, ".hash")
    return hashed.read_text(encoding="utf-8") if hashed.is_file() else file_digest(file)
