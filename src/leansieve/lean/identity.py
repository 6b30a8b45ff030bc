"""Keys for all that a verdict depends on but the file: the rules, the options, Lean and its libraries."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from leansieve.lean import verdict
from leansieve.lean.options import LeanOptions
from leansieve.lean.toolchain import Toolchain
from leansieve.model.config import file_digest
from leansieve.system import beside, digest

_FIRST_WORKER_RULES = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"


class Identity(NamedTuple):
    key: str
    """The same on every machine that has the same Lean and libraries."""
    older_keys: tuple[tuple[int, str], ...] = ()
    """What earlier rules stored verdicts under, each with the number of those rules."""


def identity_of(options: LeanOptions, toolchain: Toolchain | None, lean_name: str) -> Identity:
    def key(rules: int | str, libraries: str, runs_own_code: bool = True) -> str:
        lean = (toolchain.commit, libraries) if toolchain else options.kimina_url
        refusal = [] if runs_own_code else ["no own code"]
        return digest(options.backend, options.allow_native, rules, lean, lean_name, *refusal)

    by_content, by_time = library_revisions(toolchain) if toolchain else ("", "")
    first_rules = _FIRST_WORKER_RULES if options.backend == "worker" else 1
    # No older verdict on a file with its own code is kept, so that option does not matter there.
    older = (2, key(2, by_content)), (2, key(2, by_content, False)), (1, key(first_rules, by_time))
    return Identity(key(verdict.RULES, by_content, options.runs_own_code or not toolchain), older)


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
