"""Finds a Lean, or installs one, and reads a Lake project's environment."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from leansieve.lean.install.conda import install
from leansieve.system import LeansieveError, cache_folder, note

TESTED_VERSION = "4.33.0"
KERNEL_WARNING = (
    "its kernel has known soundness bugs, which Lean 4.33.1 mends, so a hostile file could prove "
    "a false theorem"
)
_LAKE_VARIABLES = ("LEAN_PATH", "LEAN_SYSROOT", "PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


@dataclass(frozen=True, eq=False)
class Toolchain:
    lean: Path
    version: str
    commit: str
    variables: Mapping[str, str] = field(default_factory=dict)
    """What Lean needs in its environment to see the project's libraries."""

    @property
    def name(self) -> str:
        return f"leanprover/lean4:v{self.version}"

    def search_path(self) -> str:
        """PATH with this toolchain's programs first: its C compiler, SAT solver and DLLs."""
        rest = self.variables.get("PATH") or os.environ.get("PATH", "")
        return f"{self.lean.parent}{os.pathsep}{rest}"

    def environment(self) -> dict[str, str]:
        sysroot = str(self.lean.parent.parent)
        return {**self.variables, "LEAN_SYSROOT": sysroot, "PATH": self.search_path()}

    def library_folders(self) -> list[Path]:
        """Where the project's `.olean` files are, without Lean's own."""
        core = self.lean.parent.parent / "lib" / "lean"
        folders = map(Path, filter(None, self.variables.get("LEAN_PATH", "").split(os.pathsep)))
        return [folder for folder in folders if not folder.resolve().is_relative_to(core)]


class ToolFailed(LeansieveError):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output or message


def run_tool(
    command: Sequence[str | Path], cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> str:
    """The output of `lean` or `lake`, or an error that quotes it."""
    shown = " ".join([Path(command[0]).name, *map(str, command[1:])])
    try:
        done = subprocess.run(
            command, cwd=cwd, env=env, capture_output=True, stdin=subprocess.DEVNULL,
            encoding="utf-8", errors="replace",
        )  # fmt: skip
    except OSError as error:
        raise ToolFailed(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        output = (done.stdout + done.stderr).strip()
        raise ToolFailed(f"`{shown}` failed: {output[-1500:]}", output)
    return done.stdout


def lake_build(toolchain: Toolchain, folder: Path, *targets: str) -> None:
    """Builds a program that must not see the project's libraries."""
    environment = os.environ | {"PATH": toolchain.search_path(), "LEAN_PATH": ""}
    run_tool([toolchain.lean.with_stem("lake"), "build", *targets], folder, environment)


def compile_c(toolchain: Toolchain, source: Path, out: Path, *flags: str) -> None:
    leanc, environment = toolchain.lean.with_stem("leanc"), {"PATH": toolchain.search_path()}
    run_tool(
        [leanc, "-c", "-fPIC", "-DNDEBUG", *flags, source, "-o", out], env=os.environ | environment
    )


def find_toolchain(project: Path | None = None) -> Toolchain:
    if project is not None:
        return _of_project(project.resolve())
    return _default(os.environ.get("LEANSIEVE_LEAN"), shutil.which("lean"), cache_folder())


@cache
def _default(chosen: str | None, on_path: str | None, cache_root: Path) -> Toolchain:
    if chosen:
        return _inspect(Path(chosen))
    found = None
    if on_path:
        try:
            found = _inspect(Path(on_path))
        except LeansieveError as error:
            note(f"Not using {on_path}: {error}")
    if found and release_of(found.version)[:2] == release_of(TESTED_VERSION)[:2]:
        return found
    try:
        tested = _inspect(_install(cache_root / f"lean-{TESTED_VERSION}"))
    except LeansieveError as error:
        if found is None:
            raise
        note(f"Warning: {error}. Using Lean {found.version} from PATH.")
        return found
    if found:
        note(f"Not using Lean {found.version} from PATH; LEANSIEVE_LEAN or --project would.")
    return tested


def release_of(name: str) -> tuple[int, ...]:
    """The numbers of a version or a toolchain: (4, 33, 0)."""
    return tuple(int(number) for number in re.findall(r"\d+", name.rpartition(":")[2])[:3])


def has_unsound_kernel(name: str) -> bool:
    return release_of(name) < (4, 33, 1)


def _executable(prefix: Path, name: str) -> Path | None:
    folders = os.pathsep.join(str(prefix / folder) for folder in ("bin", "Library/bin"))
    found = shutil.which(name, path=folders)
    return Path(found) if found else None


def _inspect(lean: Path, variables: Mapping[str, str] | None = None) -> Toolchain:
    banner = run_tool([lean, "--version"])
    version = re.search(r"Lean \(version (\d[^,)]*)", banner)
    if not version:
        raise LeansieveError(f"{lean} is not Lean 4: it answered {banner[:80]!r} to --version")
    real = Path(shutil.which(lean) or lean).resolve()
    if not (real.parent.parent / "lib" / "lean").is_dir():
        # elan's stand-in picks a toolchain by the current folder, and workers run in scratch folders.
        prefix = Path(run_tool([lean, "--print-prefix"]).strip())
        real = (_executable(prefix, "lean") or real).resolve()
    return Toolchain(real, version[1], banner.strip(), variables or {})


def find_lake() -> Path:
    """elan's before conda's, even if elan is not on PATH: Mathlib's cache fits no other Lean."""
    elan = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")
    found = shutil.which("lake") or _executable(elan, "lake")
    if found and not os.environ.get("LEANSIEVE_LEAN"):
        return Path(found)
    lake = _executable(find_toolchain().lean.parent.parent, "lake")
    if lake is None:
        raise LeansieveError("no `lake` was found; put it on PATH")
    return lake


def is_from_conda(program: Path) -> bool:
    """conda-forge's Lean has another commit than the official one of the same version."""
    return any((program.resolve().parents[1] / "conda-meta").glob("lean4-*.json"))


def _of_project(project: Path) -> Toolchain:
    if not any((project / name).is_file() for name in ("lakefile.lean", "lakefile.toml")):
        raise LeansieveError(f"{project}: not a Lake project (no lakefile.lean or lakefile.toml)")
    lines = run_tool([find_lake(), "env"], cwd=project).splitlines()
    settings = dict(line.split("=", 1) for line in lines if "=" in line)
    variables = {name: settings[name] for name in _LAKE_VARIABLES if settings.get(name)}
    variables["LEAN_PATH"] = os.pathsep.join(
        str(project / folder) for folder in variables.get("LEAN_PATH", "").split(os.pathsep)
    )
    lean = _executable(Path(settings.get("LEAN_SYSROOT", "")), "lean")
    if lean is None:
        raise LeansieveError(f"{project}: `lake env` names no Lean")
    toolchain = _inspect(lean, variables)
    pin = project / "lean-toolchain"
    wanted = pin.is_file() and re.search(r":v?(\d+\.\S+)", pin.read_text(encoding="utf-8-sig"))
    if wanted and wanted[1] != toolchain.version:
        raise LeansieveError(
            f"{pin}: asks for Lean {wanted[1]}, but lake runs {toolchain.version}; "
            "install elan, which follows that file"
        )
    return toolchain


def _install(prefix: Path) -> Path:
    if sys.platform == "win32":
        raise LeansieveError(
            "conda-forge has no Lean for Windows; install elan, and then run "
            f"`elan default leanprover/lean4:v{TESTED_VERSION}`"
        )
    try:
        install(f"lean4 =={TESTED_VERSION}", prefix, f"Lean {TESTED_VERSION}")
    except LeansieveError as error:
        raise LeansieveError(
            f"{error}; install it with elan, or point LEANSIEVE_LEAN at a `lean` binary"
        ) from None
    lean = _executable(prefix, "lean")
    if lean is None:
        raise LeansieveError(f"{prefix}: holds no `lean`; delete the folder to install it again")
    return lean
