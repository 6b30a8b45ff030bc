"""The Lake project that a recipe pins: prepares it, and checks that it is the one in use."""

import json
import os
import subprocess
from pathlib import Path

from leansieve.lean.install.toolchain import find_lake, find_toolchain, is_from_conda, release_of
from leansieve.lean.options import LeanOptions, PinnedLean
from leansieve.model.config import file_digest
from leansieve.system import LeansieveError, note, write_text
from leansieve.text.header import MATHLIB_HEADER


def project_pins(project: Path | None) -> list[str]:
    """Hashes of the files that say which Lean and libraries a project uses."""
    names = ("lean-toolchain", "lake-manifest.json")
    return [file_digest(project / name) for name in names if project and (project / name).is_file()]


def usual_header(options: LeanOptions) -> str:
    """What a published statement that has no header is read under: Mathlib's, if the project has it."""
    if not (project := options.project):
        return ""
    manifest = project / "lake-manifest.json"
    requires_it = manifest.is_file() and b'"mathlib"' in manifest.read_bytes()
    return MATHLIB_HEADER if requires_it or (project / "Mathlib.lean").is_file() else ""


def prepared_options(lean: PinnedLean) -> LeanOptions:
    if lean.backend == "kimina" or lean.ray:
        return lean.options()
    if lean.project and lean.mathlib_url and not lean.project.is_dir():
        raise LeansieveError(f"{lean.project}: no Lean project yet; run `bash setup_train.sh`")
    found = find_toolchain(lean.project).name
    if lean.toolchain and found != lean.toolchain:
        difference = f"the recipe pins {lean.toolchain}, but its Lean is {found}"
        # conda-forge may lack the latest patch, which changes no honest proof's verdict.
        if release_of(found)[:2] != release_of(lean.toolchain)[:2]:
            raise LeansieveError(difference)
        note(f"Warning: {difference}.")
    return lean.options()


def prepare_project(lean: PinnedLean) -> None:
    """Writes a project that requires the pinned Mathlib, unless one is there, and builds it."""
    if not (lean.project and lean.mathlib_url and lean.mathlib_revision):
        find_toolchain(lean.project)
        return
    folder = lean.project
    # lakefile.lean, which every Lake since Lean 4.9's reads.
    lakefile, has_cache = folder / "lakefile.lean", not is_from_conda(find_lake())
    source = f"{json.dumps(lean.mathlib_url)} @ {json.dumps(lean.mathlib_revision)}"
    ours = f"import Lake\nopen Lake DSL\n\npackage checking\n\nrequire mathlib from git {source}\n"
    is_new = not any(folder.glob("lakefile.*"))
    # Only elan can fetch the pinned Lean, and it may have been installed since the last run.
    pinned = lean.toolchain if has_cache else None
    if is_new or (pinned and lakefile.is_file() and lakefile.read_text(encoding="utf-8") == ours):
        write_text(folder / "lean-toolchain", f"{pinned or find_toolchain().name}\n")
    if is_new:
        write_text(lakefile, ours)
    # Fetching the cache again would replace the files of a build from source.
    if (folder / "lake-manifest.json").exists() and _is_built(folder):
        return
    if not has_cache:
        note(
            "Mathlib's build cache does not fit conda-forge's Lean, so Mathlib is now built from "
            "source. That takes hours, once. To download it instead, stop here, install elan "
            "(https://github.com/leanprover/elan) and run this again."
        )
    if not (folder / "lake-manifest.json").exists():
        _lake(folder, "update", *([] if has_cache else ["--keep-toolchain"]))
    if has_cache and not _lake(folder, "exe", "cache", "get", required=False):
        note("No build cache was fetched, so Mathlib is built from source. That takes hours, once.")
    _lake(folder, "build", "Mathlib")


def _is_built(folder: Path) -> bool:
    command = [str(find_lake()), "build", "--no-build", "Mathlib"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def _lake(folder: Path, *arguments: str, required: bool = True) -> bool:
    note(f"lake {' '.join(arguments)}")
    # Mathlib's `update` hook would fetch the cache whether or not it fits.
    environment = os.environ | {"MATHLIB_NO_CACHE_ON_UPDATE": "1"}
    done = subprocess.run([find_lake(), *arguments], cwd=folder, env=environment)
    if required and done.returncode:
        raise LeansieveError(f"{folder}: `lake {' '.join(arguments)}` failed")
    return not done.returncode
