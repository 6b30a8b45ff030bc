"""The whole pipeline, small, on real Lean and the real base model."""

import shutil

import pytest
from safetensors.torch import load_file
from support import TINY_RECIPE, cli, kill_when, read_json, read_rows, write_rows, write_text

import leansieve
from leansieve import LeansieveError
from leansieve.dataset.splits import SPLITS
from leansieve.training.bases import BaseModel


@pytest.fixture
def moved(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "moved", ignore=shutil.ignore_patterns("ship"))


def adapter(work):
    return load_file(next(work.glob("ck/*/adapter/adapter_model.safetensors")))


def test_it_prints_metrics_beside_baselines_and_two_examples(tiny_run):
    output = (tiny_run / "output.txt").read_text(encoding="utf-8")
    assert all(word in output for word in ("Unseen problems", "Held-out", "shorter", "TF-IDF"))
    assert output.count("p_valid") == 2


def test_the_shipped_folder_is_whole_and_holds_only_serving_code(shipped):
    names = {path.relative_to(shipped).as_posix() for path in shipped.rglob("*")}
    assert names >= {
        *("inference_config.json", "architecture.json", "data_manifest.json", "README.md"),
        *("server.py", "serve.sh", "requirements.txt", "members/main/model.safetensors"),
    }
    code = {path.name for path in (shipped / "leansieve_serving").iterdir()}
    assert code - {"__pycache__"} == {"__init__.py", "text", "web", "model", "serve"}
    stages = read_json(shipped / "data_manifest.json")["stages"]
    labelled = sum(stages["label"]["outcomes"].values())
    kept = sum(sum(counts.values()) for counts in stages["dataset"]["splits"].values())
    dropped = [*stages["decontam"]["dropped"].values(), *stages["dataset"]["dropped"].values()]
    assert kept + sum(dropped) == labelled > 500


def test_splits_share_no_problem_and_keep_mutants_with_their_parents(tiny_run):
    homes = {}
    for split in SPLITS:
        for row in read_rows(tiny_run / "data" / "splits" / f"{split}.jsonl"):
            keys = (row["group"], row["problem"], row.get("parent") or row["id"])
            keys += () if row.get("mutation") == "nothing" else (row["lean"],)
            assert all(homes.setdefault(key, split) == split for key in keys)
            assert homes.setdefault(row["family"], split == "held_out") == (split == "held_out")
    assert {home for home in homes.values() if isinstance(home, str)} == set(SPLITS)


def test_whoever_may_read_the_config_may_read_the_weights(shipped):
    modes = {file.stat().st_mode for file in shipped.rglob("*.safetensors")}
    assert modes == {(shipped / "inference_config.json").stat().st_mode}


def test_labelling_again_with_the_same_verdicts_trains_nothing_again(tiny_run, tmp_path):
    work = shutil.copytree(tiny_run, tmp_path / "work")
    rows = read_rows(work / "data" / "labelled.jsonl")
    write_rows(work / "data" / "labelled.jsonl", [row | {"seconds": 77} for row in rows])
    leansieve.run(work / "tiny.toml", work, stages=["label"])
    assert read_rows(work / "data" / "labelled.jsonl") == [row | {"seconds": 77} for row in rows]


def test_what_is_reported_is_what_is_served(tiny_run, shipped, tmp_path):
    report = leansieve.evaluate(tiny_run / "data" / "splits" / "test.jsonl", shipped, tmp_path)
    card = read_json(shipped / "model_card.json")["figures"]["test"]
    served = report["subsets"][card["subset"]]["scorers"]["model"]
    for figure in ("auroc", "brier", "balanced_accuracy"):
        assert served[figure] == pytest.approx(card["scorers"]["model"][figure], abs=1e-6)


def test_a_second_run_skips_everything(tiny_run):
    done = cli("run", "--recipe", tiny_run / "tiny.toml", "--workdir", tiny_run)
    assert done.stderr.count("up to date") == 9 and "started" not in done.stderr


def test_a_stage_names_the_one_missing_before_it(moved, tmp_path):
    with pytest.raises(LeansieveError, match=r"has not run: run `make data`"):
        leansieve.run(None, tmp_path / "empty", stages=["label"])
    changed = write_text(moved / "changed.toml", TINY_RECIPE + "learning_rate = 0.01\n")
    with pytest.raises(LeansieveError, match=r"another recipe.*`make train`"):
        leansieve.run(changed, moved, stages=["ship"])
    (moved / "data" / "labelled.jsonl").unlink()
    with pytest.raises(LeansieveError, match=r"missing or changed: run `make label`"):
        leansieve.run(changed, moved, stages=["decontam"])


@pytest.mark.slow
def test_a_moved_folder_trains_without_lean_and_resumes_to_the_same_weights(
    tiny_run, moved, monkeypatch
):
    monkeypatch.setenv("LEANSIEVE_LEAN", str(moved / "no-lean-here"))
    shutil.rmtree(moved / "ck")
    command = ("run", "--recipe", moved / "tiny.toml", "--workdir", moved, "--stage", "train")
    kill_when(lambda: list(moved.glob("ck/*/checkpoint-6/complete.json")), *command)
    write_text(next(moved.glob("ck/main-*")) / "checkpoint-999" / "optimizer.pt", "half written")
    done = cli(*command)
    assert "resuming from checkpoint" in done.stderr and done.returncode == 0, done.stderr
    expected, found = adapter(tiny_run), adapter(moved)
    assert max((found[name] - expected[name]).abs().max() for name in expected) < 1e-5


def test_a_bad_merge_is_refused_and_the_older_folder_stays(moved, monkeypatch):
    older = write_text(moved / "ship" / "inference_config.json", "{}")
    merge = BaseModel.merge

    def merge_without_the_adapter(base, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr("peft.tuners.lora.Linear.merge", lambda *_, **__: None)
            merge(base, *arguments)

    monkeypatch.setattr(BaseModel, "merge", merge_without_the_adapter)
    with pytest.raises(LeansieveError, match="differ from the checkpoint's"):
        leansieve.run(moved / "tiny.toml", moved, stages=["ship"])
    assert list(moved.glob("ship*/*")) == [older]


@pytest.mark.slow
def test_every_stage_survives_a_kill(tiny_run, tmp_path):
    recipe = write_text(tmp_path / "tiny.toml", TINY_RECIPE)
    command = ("run", "--recipe", recipe, "--workdir", tmp_path)
    for sign in ("data/sources", "data/stamps/generate.json", "data/.unlabelled.jsonl"):
        kill_when((tmp_path / sign).exists, *command)
    for sign in ("data/stamps/label.json", "data/splits", "ck/reports", "ship.draft/members"):
        kill_when((tmp_path / sign).exists, *command)
    assert cli(*command).returncode == 0
    for split in SPLITS:
        paths = [work / "data" / "splits" / f"{split}.jsonl" for work in (tmp_path, tiny_run)]
        found, expected = ([(r["id"], r["valid"]) for r in read_rows(path)] for path in paths)
        assert found == expected
    assert [path.name for path in tmp_path.glob("ship*")] == ["ship"]
