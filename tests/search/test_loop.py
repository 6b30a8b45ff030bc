import shutil

import pytest
from support import TINY_RECIPE, cli, read_json, read_rows, write_rows, write_text

import leansieve

pytestmark = pytest.mark.heavy

DATA_STAGES = ["download", "generate", "mutate", "label", "decontam"]


@pytest.mark.parametrize("gives", ["attempts", "goals"])
def test_a_recipe_lists_search_as_a_source(tmp_path, gives):
    claims = {"true": "∃ m, n < m", "false": "n * n = n", "benchmark": "n + 7 = 7 + n"}
    rows = [
        {"id": k, "statement": f"theorem t (n : Nat) : {v} := by sorry"} for k, v in claims.items()
    ]
    write_rows(tmp_path / "mine.jsonl", rows)
    write_rows(tmp_path / "benchmark.jsonl", rows[2:])
    text = (
        f'[sources.found]\nkind = "search"\npath = "mine.jsonl"\ngives = "{gives}"\n'
        '[decontam.against.b]\nkind = "records"\npath = "benchmark.jsonl"\n[search]\nlean_calls = '
    )
    recipe, stamp = tmp_path / "r.toml", tmp_path / "data/stamps/source-found.json"
    leansieve.run(write_text(recipe, f"{text}20"), tmp_path, stages=DATA_STAGES)
    clean, before = read_rows(tmp_path / "data/clean.jsonl"), read_json(stamp)
    assert {row["id"].split("@")[0] for row in clean} == {"found/true", "found/false"}
    assert {row["valid"] for row in clean} == {True, False}
    assert all((":= by" in row["lean"]) == (gives == "attempts") for row in clean)
    leansieve.run(write_text(recipe, f"{text}19"), tmp_path, stages=["download"])
    assert read_json(stamp)["inputs"] != before["inputs"]


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_loop_ships_only_a_better_model_and_resumes(tiny_run, tmp_path):
    work = shutil.copytree(tiny_run, tmp_path / "a loop")
    settings = "learning_rate = 1e-9\n[search]\nstatements = 6\nlean_calls = 10\n"
    failed = {"lean": "theorem mine (n : Nat) : n < n + 12345 := by\n  rfl\n"}
    write_rows(work / "mine.jsonl", [failed])
    settings += (
        'repairs = 1\n[sources.mine]\nkind = "records"\npath = "mine.jsonl"\nrole = "train"\n'
    )
    # Among these rows the short attempts fail, so preferring them is worse than chance.
    settings += "[lexicon]\nshare = 0.01\nlength_weight = 100\n"
    worse = write_text(work / "worse.toml", TINY_RECIPE + settings)
    config = work / "ship/inference_config.json"
    before = config.read_bytes()
    (first,) = leansieve.run_loop(worse, work, rounds=1)
    assert first.merit < first.previous_merit and config.read_bytes() == before
    shutil.rmtree(work / "ship")
    done = cli("loop", "--recipe", worse, "--workdir", work, "--rounds", 2)
    assert str(first) in done.stdout and "against no model; shipped" in done.stdout, done.stderr
    searched = [
        {r["id"] for r in read_rows(work / f"data/rounds/{n}/proofs.jsonl")} for n in (1, 2)
    ]
    assert not searched[0] & searched[1] and config.is_file()
    trained_on = {row["id"].split("/")[0] for row in read_rows(work / "data/splits/train.jsonl")}
    assert trained_on >= {"builtin", "round-1", "round-2", "mine", "round-1.repaired"}
