"""What a Lean process that reads an attempt may reach, and whether this system can hold it to that."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from leansieve.lean.install.toolchain import Toolchain

_SYSTEM_FILES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/dev/urandom", "/proc/self", "/sys/devices/system/cpu"),
)


@cache
def can_confine() -> bool:
    if sys.platform != "linux":
        return False
    import landlockpy
    import seccompy

    try:
        seccompy.arch()
        return landlockpy.supported() and seccompy.supported()
    except OSError:  # An unknown architecture, or a container that forbids these calls.
        return False


def described() -> str:
    if can_confine():
        return "Landlock and seccomp keep Lean from your files, the network and other processes"
    return (
        "this system cannot confine Lean (that needs Linux with Landlock), so a file that runs its "
        "own code is `unchecked` unless you pass --own-code"
    )


@lru_cache(maxsize=4)
def files_of(toolchain: Toolchain) -> list[Path]:
    """The toolchain and the project's compiled libraries."""
    prefix, libraries = toolchain.lean.parent.parent, toolchain.library_folders()
    search_path = toolchain.variables.get("LD_LIBRARY_PATH") or os.environ.get(
        "LD_LIBRARY_PATH", ""
    )
    # Such a folder may be anywhere, even the home folder, so only its libraries are taken.
    shared = (Path(folder) for folder in search_path.split(os.pathsep) if folder)
    others = [
        file
        for folder in shared
        if not folder.is_relative_to(prefix)
        for file in folder.glob("*.so*")
    ]
    return [prefix / "bin", prefix / "lib", *libraries, *_links_in(libraries), *others]


def _links_in(folders: Iterable[Path]) -> Iterator[Path]:
    """Landlock judges a link by its target, which a shared build cache keeps elsewhere."""
    for folder in filter(Path.is_dir, folders):
        with os.scandir(folder) as listing:
            entries = list(listing)
        yield from (Path(entry) for entry in entries if entry.is_symlink())
        yield from _links_in(
            Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)
        )


def confined(
    command: Sequence[str], environment: Mapping[str, str], readable: Iterable[Path], scratch: Path
) -> tuple[list[str], Mapping[str, str]]:
    """The command and environment that start `command` in confinement, where there is any."""
    if not can_confine():
        return list(command), environment
    modules = [sys.modules[name].__path__[0] for name in ("landlockpy", "seccompy")]
    plan = scratch / "confinement.json"
    plan.write_text(json.dumps({
        "modules": [str(Path(module).parent) for module in modules],
        "readable": [*_SYSTEM_FILES, command[0], *map(str, readable)],
        "scratch": str(scratch),
        "environment": environment,
    }), encoding="utf-8")  # fmt: skip
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("confined.py")), str(plan)]
    # Lean's own variables, such as a preloaded library, must not reach Python.
    return [*launcher, *command], os.environ
