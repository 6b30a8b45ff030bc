"""Puts the code and the requirements that serving needs into a shipped folder."""

import shutil
from pathlib import Path

from leansieve.heuristic.config import BlendConfig
from leansieve.model.config import InferenceConfig
from leansieve.system import read_json, write_json, write_text

_PACKAGE = Path(__file__).parents[1]
_SERVING_PACKAGE = "leansieve_serving"
ARCHITECTURE_FILE = "architecture.json"
# Lower bounds, so that a serving machine keeps the torch and transformers that it has.
_REQUIREMENTS = (
    *("fastapi>=0.115", "numpy>=1.26", "prometheus-client>=0.18", "pydantic>=2.11.1"),
    *("safetensors>=0.4.3", "tokenizers>=0.22", "torch>=2.8", "transformers>=4.57.1,<6"),
    "uvicorn>=0.30",
)
_SERVER = f'''\
"""Serves the model in this folder. `python server.py --help` lists the options."""

import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path.insert(0, str(here / "libraries"))  # For a machine with no network.
    from {_SERVING_PACKAGE}.serve.main import main

    main(here)
'''
_SERVE_SH = """\
#!/usr/bin/env bash
# Serves this folder on HOST (127.0.0.1) and PORT (8000). PYTHON names another interpreter.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=${PYTHON:-$(command -v python3 || command -v python)}
if [ -z "${PYTHON:-}" ] && [ -z "${VIRTUAL_ENV:-}" ]; then
  for candidate in "$here/../.venv/bin/python" "$here/.venv/bin/python"; do
    if [ -x "$candidate" ]; then python=$candidate; fi
  done
fi
exec "$python" "$here/server.py" "$@"
"""


def write_serving_code(folder: Path, config: InferenceConfig) -> None:
    """Also lists it in the folder's `architecture.json`."""
    code, is_blend = folder / _SERVING_PACKAGE, isinstance(config, BlendConfig)
    if code.exists():
        shutil.rmtree(code)
    for part in ["text", "web", "model", "serve"] + ["syntax", "algebra", "heuristic"] * is_blend:
        shutil.copytree(_PACKAGE / part, code / part, ignore=shutil.ignore_patterns("__pycache__"))
    write_text(code / "__init__.py", '"""The part of leansieve that serving needs."""\n')
    write_text(folder / "server.py", _SERVER)
    write_text(folder / "serve.sh", _SERVE_SH)
    (folder / "serve.sh").chmod(0o755)
    requirements = [*_REQUIREMENTS, *["scipy>=1.13", "sympy>=1.13"] * is_blend]
    write_text(folder / "requirements.txt", "\n".join([*requirements, ""]))
    sources = sorted(file.relative_to(folder).as_posix() for file in code.rglob("*.py"))
    listing = {"inference_evidence_files": ["serve.sh", "server.py", *sources]}
    write_json(folder / ARCHITECTURE_FILE, read_json(folder / ARCHITECTURE_FILE) | listing)
