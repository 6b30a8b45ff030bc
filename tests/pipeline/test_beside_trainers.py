"""leansieve in other people's environments. These download gigabytes, so they are slow."""

import json
import os
import subprocess
import sys

import httpx
import pytest
from support import GOOD, ROOT, TINY_RECIPE, serving, write_text

import leansieve

pytestmark = pytest.mark.slow

UV = [sys.executable, "-m", "uv", "--quiet"]
OPENING = "theorem t (n : Nat) : n < n + 1 := by"
PROOFS = [f"{OPENING} omega", f"{OPENING} rfl", f"{OPENING} sorry", GOOD]


def python_with(folder, *arguments):
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*UV, "pip", "install", "--python", python, "-e", ROOT, *arguments], check=True)
    return python


@pytest.mark.parametrize("trainer", ["verl==0.9.1", "vllm==0.35.0", "trl", "openrlhf==0.11.2"])
def test_a_resolver_finds_it_with_each_trainer(trainer):
    command = [*UV, "pip", "compile", "--python-version", "3.12", ROOT / "pyproject.toml", "-"]
    subprocess.run(command, input=trainer, encoding="utf-8", check=True)


def test_the_lowest_versions_train_ship_and_serve(tmp_path):
    command = [python_with(tmp_path / "env", "--resolution", "lowest-direct"), "-m", "leansieve"]
    recipe = write_text(tmp_path / "tiny.toml", TINY_RECIPE)
    subprocess.run([*command, "run", "--recipe", recipe, "--workdir", tmp_path], check=True)
    with serving([command[0], tmp_path / "ship" / "server.py"]) as (url, _):
        assert 0 < httpx.post(f"{url}/predict", json={"lean": GOOD}).json()["p_valid"] < 1


MANAGERS = """
import asyncio, json, sys
import leansieve, torch
from omegaconf import OmegaConf
from verl import DataProto
from verl.experimental.reward_loop.reward_manager import DAPORewardManager, NaiveRewardManager
from verl.workers.reward_manager import get_reward_manager_cls

class Bytes:
    eos_token = "</s>"
    def decode(self, ids, **_): return bytes(ids.tolist()).decode()
    def batch_decode(self, rows, **_): return [self.decode(row).rstrip(chr(0)) for row in rows]

def batch(statement, replies):
    rows = [torch.tensor(list(reply.encode())) for reply in replies]
    responses = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    prompts = torch.full((len(rows), 1), 32)
    mask = (torch.cat([prompts, responses], 1) > 0).long()
    return DataProto.from_dict(
        {"prompts": prompts, "responses": responses, "attention_mask": mask},
        {
            "data_source": ["lean"] * len(rows),
            "reward_model": [{"ground_truth": "Lean checks the proof."}] * len(rows),
            "extra_info": [{"formal_statement": statement} for _ in rows],
        },
    )

async def loop_rewards(manager, data):
    config = OmegaConf.create({"reward": {"reward_kwargs": {}}})
    manager = manager(config, Bytes(), leansieve.compute_score)
    return [(await manager.run_single(data[n : n + 1]))["reward_score"] for n in range(len(data))]

given, paid = json.load(sys.stdin), {}
for name in ("naive", "dapo", "batch", "prime"):
    manager = get_reward_manager_cls(name)(Bytes(), 0, leansieve.compute_score)
    found = manager(batch(*given), return_dict=True)
    paid[name] = found["reward_tensor"].sum(1).tolist()
    assert name == "prime" or found["reward_extra_info"]["lean/sorry"] == [0, 0, 1, 0]
for manager in (NaiveRewardManager, DAPORewardManager):
    paid[manager.__name__] = asyncio.run(loop_rewards(manager, batch(*given)))
print(json.dumps(paid))
"""


def test_verls_reward_managers_pay_what_label_says(tmp_path):
    python = python_with(tmp_path / "env", "verl==0.9.1", "torch==2.8.0")
    replies = [f"<think>Easy.</think>\n```lean4\n{proof}\n```" for proof in PROOFS]
    done = subprocess.run(
        [python, "-c", MANAGERS],
        input=json.dumps([OPENING, replies]),
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    with leansieve.Checker() as checker:
        rows = checker.check({"formal_statement": OPENING, "reply": reply} for reply in replies)
    assert [row["valid"] for row in rows] == [True, False, False, False]
    assert list(json.loads(done.stdout.splitlines()[-1]).values()) == [[1, 0, 0, 0]] * 6
