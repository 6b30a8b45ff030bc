"""Both Goedel recipes, with only their base, sizes and locations overridden."""

import json
import os
import re
import subprocess
import sys

import httpx
import psutil
import pytest
import torch
import transformers
from hub_layouts import write_corpora
from safetensors.torch import load_file
from support import (
    BAD,
    GOOD,
    ROOT,
    cli,
    fake_service,
    free_port,
    read_json,
    read_rows,
    serving,
    write_text,
)

import leansieve
from leansieve.lean.install.toolchain import find_lake, is_from_conda
from leansieve.lean.project import prepare_project
from leansieve.recipes import load_recipe
from leansieve.syntax.replies.fences import last_fence
from leansieve.system.hub import model_folder

pytestmark = pytest.mark.heavy

SHARED_OVERRIDES = """
base.model = "./base"
sources.workbook.path = "hub/workbook"
sources.pset.path = "hub/pset"
decontam.against.minif2f.path = "hub/minif2f"
decontam.against.minif2f-corrected.path = "hub/minif2f-corrected"
lean.project = "project"
dataset = { selection = 0.2, calibration = 0.25, test = 0.15 }
training = { pack_tokens = 256, packs_per_step = 2, selections = 1, epochs = 12 }
""" + "".join(
    f'provers.{name} = {{ models = ["./base"], url = "URL", statements = 4, samples = 2, max_tokens = 8 }}\n'
    for name in ("goedel", "deepseek", "kimina")
)
OVERRIDES = {
    "goedel-v2-8b": 'sources.deepseek.path = "hub/deepseek"',
    "goedel-sft-7b": 'sources.workbook-proofs.path = "hub/workbook-proofs"',
}


def recipe_in(folder, name, url):
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        model_folder(load_recipe().base.model, load_recipe().base.revision)
    )
    family = transformers.Qwen3Config if "v2" in name else transformers.LlamaConfig
    sizes = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
    config = family(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=2,
        **sizes,
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    write_corpora(folder / "hub")
    write_text(folder / "project" / "lakefile.toml", 'name = "core"\n')
    original = json.dumps(str(ROOT / "training" / "recipes" / f"{name}.toml"))
    overrides = SHARED_OVERRIDES.replace("URL", url) + OVERRIDES[name]
    return write_text(folder / "recipe.toml", f"extends = {original}\n{overrides}")


def prover(path, body, _):
    if path.endswith("/models"):
        return 200, {"data": []}
    if "prompt" in body:
        return 200, {"choices": [{"text": "\n  omega\n", "finish_reason": "stop"}] * body["n"]}
    code = last_fence(body["messages"][-1]["content"]).replace("sorry", "omega")
    choice = {"message": {"content": f"```lean4\n{code}```"}, "finish_reason": "stop"}
    return 200, {"choices": [choice] * body["n"]}


@pytest.mark.slow
@pytest.mark.parametrize("name", OVERRIDES)
def test_a_trial_times_every_stage_and_leaves_nothing(tmp_path, name):
    with fake_service(prover) as url:
        recipe = recipe_in(tmp_path, name, f"{url}/v1")
        doctor = cli("doctor", "--recipe", recipe, "--workdir", tmp_path, "--trial", 0.2)
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    assert re.findall(r"time  (.*?):", doctor.stdout) == [
        *("generate deepseek", "generate kimina", "generate goedel"),
        *("mutate and label", "decontam", "train", "evaluate and ship"),
        "in all",
    ]
    assert "(8 samples," in doctor.stdout and not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    "name", ["goedel-v2-8b", pytest.param("goedel-sft-7b", marks=pytest.mark.slow)]
)
def test_from_data_to_a_served_answer(tmp_path, name):
    with fake_service(prover) as url:
        shipped = leansieve.run(recipe_in(tmp_path, name, f"{url}/v1"), tmp_path)
    matches = read_rows(tmp_path / "data" / "source-matches.jsonl")
    assert {"workbook/lean_workbook_1", "workbook/lean_workbook_1-0"} <= {m["id"] for m in matches}
    members = read_json(shipped / "inference_config.json")["members"]
    heads = [(member["head"], len(member["classes"])) for member in members]
    assert heads == (
        [("classification", 2), ("classification", 6)] if "v2" in name else [("yes_no", 2)]
    )
    server = [sys.executable, shipped / "server.py", "--precision", "fp32"]
    with serving(server, {"PATH": ""}) as (url, process):
        reply = httpx.post(f"{url}/predict", json={"lean": GOOD}).json()
        assert httpx.post(f"{url}/check", json={"lean": GOOD}).json() == {"valid": reply["valid"]}
        items = [{"lean": text} for text in (BAD, GOOD, GOOD + "  sorry")]
        batched = httpx.post(f"{url}/predict/batch", json={"items": items}).json()["results"][1]
        assert not psutil.Process(process.pid).children()
    assert reply["p_valid"] == pytest.approx(by_plain_transformers(shipped), abs=1e-3)
    assert batched["p_valid"] == pytest.approx(reply["p_valid"], abs=1e-3)
    code = shipped / "leansieve_serving"
    assert {part.name for part in code.glob("[a-z]*")} == {"model", "serve", "text", "web"}
    assert sum(file.read_bytes().count(b"\n") for file in code.rglob("*.py")) < 2200
    listed = read_json(shipped / "architecture.json")
    evidence = listed["training_evidence_files"] + listed["inference_evidence_files"]
    assert {"evidence/download.log", "evidence/train.log", "serve.sh"} <= set(evidence)
    assert not any(str(tmp_path) in (shipped / name).read_text("utf-8") for name in evidence)


def by_plain_transformers(shipped):
    config, chance = read_json(shipped / "inference_config.json"), 0
    for member in config["members"]:
        folder, is_lm = shipped / member["path"], member["head"] == "yes_no"
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        kind = "AutoModelForCausalLM" if is_lm else "AutoModelForSequenceClassification"
        model = getattr(transformers, kind).from_pretrained(folder, dtype=torch.float32)
        logits = model(**tokenizer(GOOD + config["encoding"]["suffix"], return_tensors="pt")).logits
        logits = logits[0, -1, tokenizer(" no yes")["input_ids"]] if is_lm else logits[0]
        chance += logits.softmax(0)[member["valid_index"]] * member["weight"]
    fitted = config["calibration"]
    return torch.sigmoid(fitted["slope"] * chance.logit() + fitted["intercept"]).item()


def test_without_minif2f_or_a_prover_nothing_starts(tmp_path):
    recipe = recipe_in(tmp_path, "goedel-v2-8b", f"http://127.0.0.1:{free_port()}/v1")
    off = "".join(f"decontam.against.minif2f{end}.enabled = false\n" for end in ("", "-corrected"))
    careless = write_text(tmp_path / "careless.toml", f'extends = "{recipe.name}"\n{off}')
    with pytest.raises(leansieve.LeansieveError, match="refuses to train without miniF2F"):
        leansieve.run(careless, tmp_path)
    doctor = cli("doctor", "--recipe", careless)
    assert doctor.returncode == 1 and "FAIL  benchmarks" in doctor.stdout


def test_the_pinned_project_is_prepared_once(tmp_path, capsys):
    library = tmp_path / "mathlib"
    write_text(library / "lakefile.toml", 'name = "mathlib"\n[[lean_lib]]\nname = "Mathlib"\n')
    write_text(library / "Mathlib.lean", "theorem mine : True := trivial\n")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ("init", "add .", "commit -m library", "tag v4.33.1"):
        subprocess.run([*git, *command.split()], cwd=library, check=True)
    pins = load_recipe(ROOT / "training" / "recipes" / "goedel-v2-8b.toml").lean
    lean = pins.model_copy(update={"project": tmp_path / "mine", "mathlib_url": library.as_uri()})
    prepare_project(lean)
    assert ("does not fit conda" in capsys.readouterr().err) == is_from_conda(find_lake())
    prepare_project(lean)
    assert not capsys.readouterr().err
    proof = write_text(tmp_path / "A.lean", "import Mathlib\nexample : True := mine")
    assert leansieve.label(proof, tmp_path / "out.jsonl", lean.options()).outcomes == {"valid": 1}


def test_a_project_begun_with_condas_lean_takes_the_pin_once_elan_is_there(tmp_path, monkeypatch):
    pins = load_recipe(ROOT / "training" / "recipes" / "goedel-v2-8b.toml").lean
    monkeypatch.setattr("leansieve.lean.project._lake", lambda *_, **__: True)
    for is_conda in (True, False):
        monkeypatch.setattr("leansieve.lean.project.is_from_conda", lambda _, says=is_conda: says)
        prepare_project(pins.model_copy(update={"project": tmp_path, "toolchain": "pinned"}))
        assert ((tmp_path / "lean-toolchain").read_text("utf-8") == "pinned\n") != is_conda


@pytest.mark.slow
def test_two_processes_train_as_one_does(tmp_path, capfd):
    exact = write_text(
        tmp_path / "exact.toml", 'extends = "recipe.toml"\ntraining.precision = "fp32"'
    )
    stages = ["download", "generate", "mutate", "label", "decontam", "dataset", "train"]
    with fake_service(prover) as url:
        recipe = recipe_in(tmp_path, "goedel-sft-7b", f"{url}/v1")
        leansieve.run(exact, tmp_path, stages=stages)
    (tmp_path / "ck").rename(tmp_path / "one")
    settings = {"distributed_type": "MULTI_CPU", "num_processes": 2, "use_cpu": True}
    config = write_text(recipe.with_name("two.json"), json.dumps(settings))
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", config]
    script = [ROOT / "training" / "train.py", "--recipe", exact, "--workdir", tmp_path]
    place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    ranks = [
        subprocess.Popen([*launch, *script], env=os.environ | place | rank_variables(rank))
        for rank in range(2)
    ]
    assert [rank.wait(600) for rank in ranks] == [0, 0]
    # Once from the first run, and once from the pair: two runs apart would each have said it.
    assert capfd.readouterr().err.count("selection AUROC") == 2
    one, two = (
        load_file(next(tmp_path.glob(f"{name}/*/adapter/adapter_model.safetensors")))
        for name in ("one", "ck")
    )
    assert max(one[name].abs().max() for name in one if "lora_B" in name) > 1e-3
    assert max((one[name] - two[name]).abs().max() for name in one) < 1e-4
    alone, shared = (
        read_json(next(tmp_path.glob(f"{name}/*/adapter/selection.json")))["auroc"]
        for name in ("one", "ck")
    )
    assert shared == pytest.approx(alone, abs=0.01)


def rank_variables(rank):
    """On CPUs `accelerate launch` starts one process, and takes its place from the environment."""
    return {
        "RANK": str(rank),
        "LOCAL_RANK": str(rank),
        "LOCAL_WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
    }
