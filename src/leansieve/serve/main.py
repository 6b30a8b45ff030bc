"""Starts the server on a shipped folder."""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..model.config import ModelError, Precision
from ..model.process_settings import keep_freed_memory, share_cores
from .limits import DEFAULT_QUEUE_DEPTH, KEY_VARIABLE


def serve(
    folder: Path,
    host: str = "127.0.0.1",
    port: int = 8000,
    precision: Precision | None = None,
    queue_depth: int = DEFAULT_QUEUE_DEPTH,
) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests in hand are answered."""
    os.environ["HF_HUB_OFFLINE"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    share_cores()
    keep_freed_memory()
    from .loading import load_folder, read_config

    if queue_depth < 1:
        raise ModelError("the queue depth must be at least 1")
    read_config(folder)
    card = _card(folder / "model_card.json")
    from ..web.connections import listen, run_server
    from .app import create_app

    # In a thread that ends: OpenMP slows every pool down once it has more threads than cores.
    with ThreadPoolExecutor(1) as thread:
        scorer = thread.submit(load_folder, folder, precision).result()
        thread.submit(scorer.score, ["theorem warm_up : True := trivial"]).result()
    app = create_app(scorer, card, os.environ.get(KEY_VARIABLE), queue_depth)
    run_server(app, listen(host, port), f"{scorer.config.name} in {scorer.precision}")


def _card(path: Path) -> dict[str, object]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError):
        raise ModelError(f"{path}: missing or damaged; copy the shipped folder again") from None


def main(default_folder: Path) -> None:
    parser = argparse.ArgumentParser(description="Serves a shipped leansieve model.")
    parser.add_argument("--model", type=Path, default=default_folder)
    parser.add_argument("--host", default=os.environ.get("HOST") or "127.0.0.1")
    parser.add_argument("--port", type=int, default=os.environ.get("PORT") or "8000")
    parser.add_argument("--precision", choices=("auto", "fp32", "bf16"))
    parser.add_argument("--queue-depth", type=int, default=DEFAULT_QUEUE_DEPTH)
    options = parser.parse_args()
    try:
        serve(options.model, options.host, options.port, options.precision, options.queue_depth)
    except (ModelError, OSError) as error:
        sys.exit(f"error: {error}")
