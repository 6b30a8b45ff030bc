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
_LOG_LINES = 30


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


def replicas(prover: Prover) -> int:
    """How many copies of the model its server runs: with `{gpus}` in its command, one on each."""
    if not any("{gpus}" in word for word in prover.start):
        return 1
    import torch

    return max(1, torch.cuda.device_count())


def require_vllm_needs(program: str) -> None:
    """vLLM finds out only after it has downloaded the weights."""
    if not any(map(shutil.which, [os.environ.get("CC", "gcc"), "clang"])):
        raise LeansieveError("vLLM needs a C compiler for its kernels; install gcc")
    if python := shutil.which("python", path=Path(program).parent):
        # Its own torch knows which driver it was built for.
        command = [python, "-c", "import torch; torch.cuda.init()"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise LeansieveError(
                "vLLM's torch cannot use the GPU. vLLM 0.35 needs NVIDIA's driver 580 or later; for "
                "an older one, name an older vLLM in VLLM and run setup_train.sh again. It says: "
                + done.stderr.strip().rpartition("\n")[2]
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
                # The log may be in a trial's folder, which is gone before the user reads this.
                ending = log.read_text(encoding="utf-8", errors="replace").splitlines()[
                    -_LOG_LINES:
                ]
                raise LeansieveError(
                    "\n  ".join(
                        [
                            f"{prover.start[0]} did not come up at {prover.url}. Its log ends:",
                            *ending,
                        ]
                    )
                )
            time.sleep(0.5)
        yield
    finally:
        _stop(server)


def _filled(word: str, prover: Prover, folder: Path) -> str:
    if "{gpus}" in word:
        return word.replace("{gpus}", str(replicas(prover)))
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
