"""Creates .venv from the pinned versions. Needs only the standard library.

Usage: python scripts/setup_env.py [EXTRA ...]
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = ROOT / "constraints.txt"


def succeeds(*command: str | Path, quietly: bool = False) -> bool:
    return subprocess.run(command, cwd=ROOT, capture_output=quietly).returncode == 0


def install(*arguments: str, quietly: bool = False) -> bool:
    # Compiling every module of torch and transformers takes longer than installing them.
    options = ("--quiet", "--no-compile", "--constraint", PINS.name)
    return succeeds(PYTHON, "-m", "pip", "install", *options, *arguments, quietly=quietly)


def has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) and succeeds("nvidia-smi", "-L", quietly=True)


def install_torch(gpu: bool) -> None:
    """Linux's default build brings gigabytes of CUDA, and Windows's has none."""
    pin = re.findall(r"^torch==\S+", PINS.read_text(encoding="utf-8"), re.MULTILINE)[0]
    if sys.platform == "darwin" or (not gpu and install(f"{pin}+cpu", quietly=True)):
        return
    # uv knows where PyTorch keeps each build, and which one suits the driver.
    build = ("--torch-backend", "auto" if gpu else "cpu", "--reinstall-package", "torch")
    uv = (PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON, "--constraint", PINS.name)
    if not (install("uv") and succeeds(*uv, *build, pin)):
        print("Falling back to the default build of torch.", file=sys.stderr)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("error: leansieve needs Python 3.11 or later; name one with PYTHON=")
    extras, gpu = sorted(sys.argv[1:]), has_gpu()
    inputs = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    stamp = VENV / f".ready-{hashlib.sha256(inputs).hexdigest()[:12]}-{'gpu' if gpu else 'cpu'}"
    installed = stamp.read_text(encoding="utf-8").split() if stamp.exists() else None
    if installed is not None and set(extras) <= set(installed):
        return
    print("Setting up .venv", file=sys.stderr)
    if installed is None:
        if not (PYTHON.exists() and succeeds(PYTHON, "-m", "pip", "--version", quietly=True)):
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        install_torch(gpu)
    if not install("--editable", f".[{','.join(extras)}]" if extras else "."):
        sys.exit("error: pip could not install the pinned versions")
    stamp.write_text(" ".join({*extras, *(installed or [])}), encoding="utf-8")


if __name__ == "__main__":
    main()
