"""What releases stored still opens. The hashes here were printed by those releases."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing

import pytest
from support import BAD, ROOT, cli, read_rows, write_rows, write_text

import leansieve
from leansieve import LeanOptions, label
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.pipeline.runner import _fits
from leansieve.pipeline.stages import STAGES
from leansieve.pipeline.workspace import SAVED_RECIPE, open_workspace, training_settings
from leansieve.recipes import load_recipe
from leansieve.system.storage import digest

WORKER = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"
DEFAULT_STAGES = {
    "download": "028ffd5828f2",
    "generate": "2a19830b81e1",
    "mutate": "d8d26d1e261b",
    "label": "b988db130d09",
    "decontam": "1d8fc6ceb1f9",
    "dataset": "0e2d889ea85e",
    "train": "2f0a21747a4e",
    "evaluate": "1d8fc6ceb1f9",
    "ship": "3ce1d761f832",
}
OLD_RECIPE = """
base = { model = "HuggingFaceTB/SmolLM2-135M", layers = 1 }
sources.mine = { kind = "records", path = "rows.jsonl" }
dataset = { selection = 0.2, calibration = 0.2, test = 0.2 }
encoding = { max_tokens = 128, compact = true, standard_names = true }
members.main.line_head = true
lexicon.share = 0.5
training = { epochs = 1, pack_tokens = 512, optimizer = "muon", precision = "fp32" }
"""


@pytest.mark.heavy
def test_a_verdict_store(tmp_path, monkeypatch):
    lean = find_toolchain()
    identity = digest("worker", False, WORKER, (lean.commit, digest([])), lean.name)
    verdict = {"outcome": "error", "error": "stored", "error_line": 2, "parses": True}
    verdict |= {"seconds": 1.5, "toolchain": lean.name, "backend": "worker", "checks": ["errors"]}
    with closing(sqlite3.connect(tmp_path / "verdicts-1.sqlite")) as store, store:
        store.execute(
            "CREATE TABLE verdicts"
            " (key TEXT PRIMARY KEY, verdict TEXT, timeout REAL, memory_mb INTEGER)"
        )
        entry = digest(identity, BAD, None, True), json.dumps(verdict), 60, 4096
        store.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?)", entry)
    monkeypatch.setattr("leansieve.lean.labelling.cache_folder", lambda: tmp_path)
    path = write_rows(tmp_path / "rows.jsonl", [{"lean": BAD}])
    assert label(path, path, LeanOptions(workers=1)).reused == 1
    assert read_rows(path)[0].items() >= verdict.items()


def test_a_default_work_folder_that_has_begun_to_train_keeps_its_stages(tmp_path):
    def saved(recipe):
        write_text(tmp_path / SAVED_RECIPE, recipe.model_dump_json())
        return open_workspace(tmp_path, None).recipe

    first = load_recipe(release="9522d2c")
    assert saved(first) == load_recipe() != first
    (tmp_path / "ck" / "main-0" / "checkpoint-100").mkdir(parents=True)
    recipe = saved(first)
    hashes = {name: digest(STAGES[name].settings(recipe))[:12] for name in DEFAULT_STAGES}
    assert hashes == DEFAULT_STAGES and saved(load_recipe()) == load_recipe()


FIRST_RELEASE_RUN = """
import sys, types
sys.modules["ijson"] = types.ModuleType("ijson")  # It read JSON arrays, and there are none here.
import leansieve
work = sys.argv[1]
leansieve.run(f"{work}/old.toml", work)
leansieve.score(f"{work}/data/splits/test.jsonl", f"{work}/ship", f"{work}/old-scores.jsonl")
"""


def release(commit, folder):
    """An environment that runs it. Weights are not kept in the repository, so it writes them anew."""
    command = ["git", "archive", commit, "src", "training"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the clone lacks release {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return os.environ | {"PYTHONPATH": str(folder / "src")}


@pytest.mark.parametrize("name", ["goedel-v2-8b", "goedel-sft-7b", "default"])
def test_a_work_folder_of_30afaef_keeps_what_it_trains_on(name, tmp_path):
    old = release("30afaef", tmp_path)
    recipe = f"training/recipes/{name}.toml"
    printed = subprocess.check_output(
        [sys.executable, "-c", SETTINGS, recipe], cwd=tmp_path, env=old
    )
    saved, hashes, training = json.loads(printed)
    write_text(tmp_path / SAVED_RECIPE, json.dumps(saved))
    (tmp_path / "ck" / "main-0" / "checkpoint-100").mkdir(parents=True)
    work = open_workspace(tmp_path, ROOT / recipe)
    assert not work.recipe.lexicon.share and digest(training_settings(work.recipe)) == training
    for stage in ("download", "generate", "mutate", "label", "decontam", "dataset"):
        assert _fits(work, STAGES[stage], {"inputs": hashes[stage]}), stage


SETTINGS = """
import json, sys
from pathlib import Path
from leansieve.pipeline import runner, workspace
work = workspace.open_workspace(Path("nowhere"), sys.argv[1])
hashes = {name: runner._inputs(work, stage) for name, stage in runner.STAGES.items()}
training = runner.digest(workspace.training_settings(work.recipe))
print(json.dumps([work.recipe.model_dump(mode="json"), hashes, training]))
"""
BLENDED_RUN = """
import sys, leansieve
work = sys.argv[1]
leansieve.run(f"{work}/old.toml", work)
leansieve.calibrate(f"{work}/marked.jsonl", f"{work}/ship", f"{work}/adapted", adapt=True)
for name in ("ship", "adapted"):
    leansieve.score(f"{work}/marked.jsonl", f"{work}/{name}", f"{work}/{name}.jsonl")
"""


@pytest.mark.slow
def test_blended_folders_of_30afaef(tiny_run, tmp_path):
    old_code, work = release("30afaef", tmp_path), tmp_path / "work"
    rows = read_rows(tiny_run / "data" / "labelled.jsonl")[::3]
    write_rows(work / "rows.jsonl", rows)
    # Only the adaptation can learn this mark, so it is sure to be kept.
    marked = [row | {"lean": row["lean"] + "\n  done" * bool(row["valid"])} for row in rows]
    write_rows(work / "marked.jsonl", marked)
    blend = "lexicon = { share = 0.5, library_names = true, simulation = true }"
    write_text(work / "old.toml", OLD_RECIPE.replace("lexicon.share = 0.5", blend))
    subprocess.run([sys.executable, "-c", BLENDED_RUN, work], env=old_code, check=True)
    for name in ("ship", "adapted"):
        old, scorer = read_rows(work / f"{name}.jsonl"), leansieve.load_scorer(work / name)
        new = [prediction.p_valid for prediction in scorer.score([row["lean"] for row in old])]
        assert new == pytest.approx([row["p_valid"] for row in old], abs=0.001)
    assert scorer.config.adaptation and scorer.lexicon.lemmas
    leansieve.calibrate(work / "marked.jsonl", work / "adapted", work / "again")
    alone = 'extends = "old.toml"\nlexicon = { share = 0, library_names = false }'
    done = cli("run", "--recipe", write_text(work / "new.toml", alone), "--workdir", work)
    assert "[dataset] up to date" in done.stderr and "selection AUROC" not in done.stderr, (
        done.stderr
    )
    assert not (work / "ship" / "lexicon.safetensors").exists()


def test_its_shipped_folder_and_half_finished_work_folder(tiny_run, tmp_path):
    old_code = release("9522d2c", tmp_path)
    work = tmp_path / "work"
    write_rows(work / "rows.jsonl", read_rows(tiny_run / "data" / "labelled.jsonl")[::3])
    recipe = write_text(work / "old.toml", OLD_RECIPE)
    subprocess.run([sys.executable, "-c", FIRST_RELEASE_RUN, work], env=old_code, check=True)

    old = read_rows(work / "old-scores.jsonl")
    new = leansieve.load_scorer(work / "ship").score([row["lean"] for row in old])
    assert [p.p_valid for p in new] == pytest.approx([row["p_valid"] for row in old], abs=0.001)
    assert len({row["p_valid"] for row in old}) > 10

    # As if it had been killed with two steps to go.
    for stage in ("train", "evaluate", "ship"):
        (work / "data" / "stamps" / f"{stage}.json").unlink()
    (last,) = work.glob("ck/*/checkpoint-*")
    steps = int(last.name.partition("-")[2])
    earlier = last.rename(last.with_name(f"checkpoint-{steps - 2}"))
    write_text(earlier / "complete.json", json.dumps({"seconds": 1, "progress": 1 - 2 / steps}))
    done = cli("run", "--recipe", recipe, "--workdir", work)
    assert done.returncode == 0 and f"resuming from {earlier.name}" in done.stderr, done.stderr
    # The rules for a verdict have changed since, so `label` runs, and writes the same rows.
    assert done.stderr.count("up to date") == 5 and "[dataset] up to date" in done.stderr
    assert last.is_dir()
