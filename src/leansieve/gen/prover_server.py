"""Starts a prover's server for as long as sampling takes, unless one is already there."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from leansieve.recipes.schema import Prover
from leansieve.system import LeansieveError, atomic_folder, note, read_json, write_json
from leansieve.system.hub import model_folder

_START_SECONDS = 3600
"""The first start downloads the weights."""


def answers(url: str) -> bool:
    """A server that is still loading answers 503."""
    try:
        return httpx.get(f"{url.rstrip('/')}/models", timeout=10).status_code != 503
    except (httpx.HTTPError, httpx.InvalidURL):
        return False


def find_program(name: str) -> str | None:
    """`setup_train.sh` gives vLLM an environment beside ours, as it pins its own torch."""
    folders = [Path(sys.executable).parent, Path(f"{sys.prefix}-vllm") / "bin"]
    return shutil.which(
        name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    )


@contextmanager
def running(prover: Prover, log: Path) -> Iterator[None]:
    if not prover.start or not prover.url or answers(prover.url):
        yield
        return
    program = find_program(prover.start[0])
    if program is None:
        raise LeansieveError(f"{prover.start[0]}: not installed; run `bash setup_train.sh`")
    note(f"Starting {prover.start[0]}; its log is {log}")
    with log.open("wb") as output:
        server = psutil.Popen(
            [program, *(_filled(word, prover, log.parent) for word in prover.start[1:])],
            # vLLM builds kernels with the `ninja` of its own environment.
            env=os.environ | {"PATH": f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not answers(prover.url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise LeansieveError(
                    f"{prover.start[0]} did not come up at {prover.url}; see {log}"
                )
            time.sleep(0.5)
        yield
    finally:
        _stop(server)


def _filled(word: str, prover: Prover, folder: Path) -> str:
    if "{tokenizer}" not in word:
        return word
    return word.replace("{tokenizer}", str(faithful_tokenizer(prover, folder / "tokenizer")))


def faithful_tokenizer(prover: Prover, out: Path) -> Path:
    """A copy that transformers loads as it is. It would rebuild DeepSeek's, and lose `ℕ`."""
    source = model_folder(prover.models[0], prover.revision, with_weights=False)
    with atomic_folder(out) as draft:
        for pattern in ("tokenizer*.json", "special_tokens_map.json", "*.jinja"):
            for file in source.glob(pattern):
                shutil.copyfile(file, draft / file.name)
        config = draft / "tokenizer_config.json"
        settings = read_json(config) if config.exists() else {}
        write_json(config, settings | {"tokenizer_class": "PreTrainedTokenizerFast"})
    return out


def _stop(server: psutil.Popen) -> None:
    family: list[psutil.Process] = [server]
    with suppress(psutil.Error):
        family += server.children(recursive=True)
        server.terminate()
        server.wait(20)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
