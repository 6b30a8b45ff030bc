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
from leansieve.pipeline.migration import first_member_folder, open_workspace
from leansieve.pipeline.stages import STAGES
from leansieve.recipes import load_recipe
from leansieve.system.storage import digest

WORKER = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"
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
@pytest.mark.parametrize("details", [None, {"goals": ["⊢ False"], "error_column": 3}])
def test_a_verdict_store(details, tmp_path, monkeypatch):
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
        if details:
            store.execute("CREATE TABLE details (key TEXT PRIMARY KEY, details TEXT)")
            store.execute("INSERT INTO details VALUES (?, ?)", (entry[0], json.dumps(details)))
    monkeypatch.setattr("leansieve.lean.labelling.cache_folder", lambda: tmp_path)
    path = write_rows(tmp_path / "rows.jsonl", [{"lean": BAD}])
    assert label(path, path, LeanOptions(workers=1)).reused == 1
    assert read_rows(path)[0].items() >= (verdict | (details or {})).items()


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


STAMPED = """
import sys, types
sys.modules["ijson"] = types.ModuleType("ijson")
from pathlib import Path
from leansieve.pipeline import model, runner, workspace
from leansieve.recipes import load_recipe
for name in sys.argv[1:]:
    work = workspace.Workspace(Path(name).resolve(), load_recipe(f"training/recipes/{name}.toml"))
    (work / "data").mkdir(parents=True)
    (work / "data/recipe.json").write_text(work.recipe.model_dump_json(), encoding="utf-8")
    listed = ["data/names.txt", "data/lemmas.tsv"] * getattr(work.recipe.lexicon, "simulates", 0)
    for stage in runner.STAGES.values():
        outputs = [work / file for file in (stage.name, *listed * (stage.name == "label"))]
        for output in outputs:
            output.touch()
        fields = {"inputs": runner._inputs(work, stage), "outside": runner.digest(None)}
        work.write_stamp(stage.name, fields, outputs)
    for member, table in work.recipe.members.items():
        settings = model.training_settings(work.recipe), table.model_dump(exclude={"weight"})
        job = runner.digest(*settings, work.content("dataset"))[:10]
        (work / f"ck/{member}-{job}/checkpoint-100").mkdir(parents=True)
"""


@pytest.mark.heavy
@pytest.mark.parametrize("commit", ["9522d2c", "30afaef", "f88fc4d"])
def test_work_folders_of_our_recipes_keep_their_stages_and_checkpoints(commit, tmp_path):
    names = ["default", "value"] + ["goedel-v2-8b", "goedel-sft-7b", "cpu-mathlib"] * (
        commit != "9522d2c"
    )
    command = [sys.executable, "-c", STAMPED, *names]
    subprocess.run(command, cwd=tmp_path, env=release(commit, tmp_path), check=True)
    for name in names:
        recipe = ROOT / "training" / "recipes" / f"{name}.toml"
        other = write_text(tmp_path / "other.toml", f"extends = {str(recipe)!r}\nseed = 5")
        work = open_workspace(tmp_path / name, other)
        assert not STAGES["download"].fits(work, work.stamp("download"))
        for work in (open_workspace(tmp_path / name, recipe) for _ in range(2)):
            stale = [n for n in list(STAGES)[1:] if not STAGES[n].fits(work, work.stamp(n))]
            lost_its_lexicon = commit == "30afaef" and "goedel" in name
            assert stale == ["train", "evaluate", "ship"] * lost_its_lexicon, name
            assert all(first_member_folder(work, member) for member in work.recipe.members)
        (tmp_path / name / "data" / "kept-settings.json").unlink(missing_ok=True)
        assert open_workspace(tmp_path / name, recipe).recipe == load_recipe(recipe)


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


@pytest.mark.slow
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
