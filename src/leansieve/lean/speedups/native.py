"""Mathlib's tactics as machine code.

Mathlib ships them uncompiled, so Lean interprets them, which takes most of a check's time. Lake
leaves each module's C beside its `.olean`. Once that C is in a loaded library, the interpreter
calls it instead. The kernel checks the proofs as before.
"""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from leansieve.lean.install.toolchain import Toolchain, compile_c, run_tool
from leansieve.lean.processes.child import Stopped
from leansieve.lean.speedups.charges import charging_header
from leansieve.system import LeansieveError, bar, first_line, note
from leansieve.system.capacity import usable_cores
from leansieve.system.storage import atomic_file, beside, cache_folder, digest, write_text

_TACTICS = (
    "Aesop",
    *(f"Mathlib.Tactic.{name}" for name in ("Linarith", "Ring", "Ring.RingNF", "NormNum", "Abel")),
    *(f"Mathlib.Tactic.{name}" for name in ("Positivity", "FieldSimp", "GCongr", "Tauto")),
    *(f"Mathlib.Tactic.{name}" for name in ("IntervalCases", "LinearCombination")),
)
"""These are compiled, with their imports, so the cost does not grow with the rest of Mathlib."""
_OPTIMISED = re.compile(
    r"Mathlib\.(Tactic\.(Linarith|Ring|CancelDenoms|NormNum\.(Core|Result|Basic))|Util\.AtomM)\b.*"
)
"""Optimising takes several times as long as compiling, and pays only where Lean's time goes."""
_REDIRECTED = (
    "-fcommon",
    "-Dl_Lean_Meta_mkAppM=(*leansieve_app_m)",
    "-Dl_Lean_Meta_mkAppM___boxed=(*leansieve_boxed_app_m)",
)
_APP_BUILDER = Path(__file__).with_name("app_builder.c")
_CHARGES = Path(__file__).with_name("charges.py")

Result = TypeVar("Result")

_unusable: set[Path] = set()


def native_tactics(toolchain: Toolchain) -> Path | None:
    """The library for this project, built if need be. None if its tactics are interpreted."""
    sources = _sources(toolchain)
    if not sources:
        return None
    stats = {name: file.stat() for name, file in sources.items()}
    versions = {
        name: (_flags(name), stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()
    }
    ours = [file.read_text(encoding="utf-8") for file in (_APP_BUILDER, _CHARGES)]
    key = digest(toolchain.lean, toolchain.commit, versions, ours)
    library = cache_folder() / f"tactics-{key[:16]}.so"
    with FileLock(f"{library}.lock"):
        if not library.exists() and is_usable(library):
            try:
                _build(toolchain, sources, library)
            except (LeansieveError, OSError) as error:
                give_up(library, f"compiled ({first_line(error)})")
    return library if is_usable(library) else None


def with_library(library: Path | None, start: Callable[[Path | None], Result]) -> Result:
    """Starts Lean with the library, or without it if that cannot be loaded."""
    if library is None or not is_usable(library):
        return start(None)
    try:
        return start(library)
    except Stopped as stopped:
        if stopped.verdict.outcome not in ("crash", "environment"):
            raise
        # The library is to blame only if the same works without it.
        result = start(None)
        give_up(library, f"loaded from {library} ({first_line(stopped)})")
        return result


def is_usable(library: Path) -> bool:
    return library not in _unusable


def give_up(library: Path, what_failed: str) -> None:
    if is_usable(library):
        _unusable.add(library)
        note(
            f"Mathlib's tactics cannot be {what_failed}. They are interpreted, which is slower; "
            "--no-native-tactics skips the attempt."
        )


def _sources(toolchain: Toolchain) -> dict[str, Path]:
    """A module's initialiser calls those of its imports, so all of them must be in the library."""
    # `build/lib/lean` on a recent Lake, and `build/lib` on an older one.
    folders = {
        str(folder): folder.parents[1 if folder.name == "lean" else 0] / "ir"
        for folder in toolchain.library_folders()
    }
    found: dict[str, Path] = {}
    pending, seen = list(_TACTICS), set()
    while pending:
        if (path := (name := pending.pop()).replace(".", "/")) in seen:
            continue
        seen.add(path)
        built = (folders[lib] for lib in folders if os.access(f"{lib}/{path}.olean", os.F_OK))
        if (ir := next(built, None)) and (file := ir / f"{path}.c").exists():
            found[name] = file
            with file.open(encoding="utf-8") as text:
                lines = [line for line in islice(text, 3) if line.startswith("// Imports:")]
            pending += "".join(lines).split()
    return found


def _flags(module: str) -> list[str]:
    level = "-O1" if _OPTIMISED.fullmatch(module) else "-O0"
    return [level, *(_REDIRECTED if module.startswith("Mathlib.Tactic.Linarith.") else ())]


def _build(toolchain: Toolchain, sources: Mapping[str, Path], library: Path) -> None:
    if sys.platform == "win32":
        raise LeansieveError("a Windows library cannot use the worker's symbols")
    note(f"Compiling Mathlib's tactics ({len(sources)} modules) into {library}, once")
    sources = {**sources, "app_builder": _APP_BUILDER}
    objects = beside(library, ".build")  # Kept until the end, so that a killed build goes on.
    environment = os.environ | {"PATH": toolchain.search_path()}
    sizes = {name: file.stat().st_size for name, file in sources.items()}

    def compile_module(name: str) -> int:
        if not (objects / f"{name}.o").exists():
            header = objects / f"{name}.h"
            write_text(header, charging_header(sources[name].read_text(encoding="utf-8")))
            flags = [*_flags(name), "-w", "-DLEAN_EXPORTING", "-include", str(header)]
            with atomic_file(objects / f"{name}.o") as draft:
                compile_c(toolchain, sources[name], draft, *flags)
        return sizes[name]

    with (
        ThreadPoolExecutor(usable_cores()) as threads,
        bar("compile tactics", sum(sizes.values()), "B", unit_scale=True) as shown,
    ):
        for size in threads.map(compile_module, sorted(sizes, key=lambda name: -sizes[name])):
            shown.update(size)
    with atomic_file(library) as draft:
        files = [f"{name}.o" for name in sorted(sources)]
        run_tool([*_linker(toolchain), "-o", draft, *files], objects, environment)
    shutil.rmtree(objects, ignore_errors=True)


def _linker(toolchain: Toolchain) -> list[str | Path]:
    """Not `leanc`, which would add a second copy of Lean: the worker supplies Lean's symbols."""
    clang = toolchain.lean.with_stem("clang")  # The official toolchains bring their own.
    compiler: list[str | Path] = [clang, "-fuse-ld=lld"] if clang.exists() else ["cc"]
    if sys.platform == "darwin":
        return [*compiler, "-shared", "-nostdlib", "-Wl,-undefined,dynamic_lookup"]
    # With `now`, a missing symbol fails the load, and not some later check.
    return [*compiler, "-shared", "-nostdlib", "-Wl,-z,now", "-Wl,-Bsymbolic"]
