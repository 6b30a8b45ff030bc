"""What release 9522d2c stored still opens. The hashes here were printed by that release."""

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
from leansieve.lean.toolchain import find_toolchain
from leansieve.pipeline.stages import STAGES
from leansieve.pipeline.workspace import SAVED_RECIPE, open_workspace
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

    first = load_recipe(first_default=True)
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


def test_its_shipped_folder_and_half_finished_work_folder(tiny_run, tmp_path):
    """Weights are not kept in the repository, so that release is run from its history."""
    archive = subprocess.run(["git", "archive", "9522d2c", "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("the clone lacks the first release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    work = tmp_path / "work"
    write_rows(work / "rows.jsonl", read_rows(tiny_run / "data" / "labelled.jsonl")[::3])
    recipe = write_text(work / "old.toml", OLD_RECIPE)
    old_code = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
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
