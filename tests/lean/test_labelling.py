import sqlite3
import uuid
from contextlib import closing

import pytest
from support import BAD, GOOD, cli, kill_when, read_rows, write_rows, write_text

from leansieve import LeanOptions, LeansieveError, label
from leansieve.lean.install.toolchain import find_lake, run_tool

pytestmark = pytest.mark.heavy

ONE = LeanOptions(workers=1)


def unseen(lean):
    return f"{lean}-- {uuid.uuid4()}\n"


def test_rows_keep_their_order_and_fields_and_a_rerun_checks_only_the_new(tmp_path):
    rows = [{"id": 2, "lean": unseen(GOOD), "mine": 1}, {"id": 1, "lean": unseen(BAD)}]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    assert label(source, out, ONE).reused == 0
    good, bad = read_rows(out)
    assert good.items() >= (rows[0] | {"valid": True, "backend": "worker"}).items()
    assert (bad["valid"], bad["error_line"]) == (False, 2)
    write_rows(source, [*rows, {"lean": unseen(GOOD)}])
    assert label(source, out, ONE).reused == 2
    assert label(source, out, ONE, cache=False).reused == 0
    assert label(source, out, LeanOptions(workers=1, allow_native=True)).reused == 0


def test_a_time_out_is_retried_only_under_a_longer_limit(tmp_path):
    slow = unseen("theorem slow : True := by\n  sleep 700\n  trivial\n")
    source, out = write_rows(tmp_path / "in.jsonl", [{"lean": slow}]), tmp_path / "out.jsonl"
    runs = [label(source, out, LeanOptions(workers=1, timeout=limit)) for limit in (0.3, 0.2, 30)]
    found = [(*run.outcomes, run.reused) for run in runs]
    assert found == [("timeout", 0), ("timeout", 1), ("valid", 0)]


def test_a_killed_run_keeps_its_verdicts(tmp_path):
    rows = [{"id": n, "lean": f"example : {n} = {n} := by\n  sleep 30\n  rfl"} for n in range(80)]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"

    def some_are_stored():
        for store in tmp_path.glob("*.sqlite"):
            with closing(sqlite3.connect(store)) as database:
                tables = database.execute("SELECT * FROM sqlite_master").fetchall()
                return tables and len(database.execute("SELECT * FROM verdicts").fetchall()) >= 5
        return False

    kill_when(some_are_stored, "label", source, "--out", out, "--no-cache", "--workers", 1)
    assert label(source, out, cache=False).reused >= 5
    assert [row["id"] for row in read_rows(out)] == list(range(80))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


def test_shards_cover_every_row_once(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"id": n, "lean": GOOD} for n in range(20)])
    found = []
    for index in range(3):
        label(source, tmp_path / "out.jsonl", ONE, shard=(index, 3))
        found.append([row["id"] for row in read_rows(tmp_path / "out.jsonl")])
    assert all(found) and sorted(own for part in found for own in part) == list(range(20))
    assert "count from 0" in cli("label", source, "--out", tmp_path / "o", "--shard", "3/3").stderr


@pytest.mark.parametrize("command", ["label", "sieve"])
def test_a_broken_statement_is_named_once_and_no_attempt_is_blamed(tmp_path, command):
    claim = "theorem old_sum : ∑ i in [1], i = 1 := by "
    rows = [{"lean": claim + proof, "statement": claim + "sorry"} for proof in ("rfl", "simp")]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    said = cli(command, source, "--out", out, "--workers", 1).stderr
    assert {row["outcome"] for row in read_rows(out)} == {"environment"}
    assert said.count("Lean rejects 1 of the statements") == 1 and "∑ x ∈ s" in said
    assert "--project" not in said


def test_a_broken_set_up_fails_at_once(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": GOOD}])
    with pytest.raises(LeansieveError, match="not set up right"):
        label(source, tmp_path / "out.jsonl", LeanOptions(memory_mb=1), cache=False)
    assert not (tmp_path / "out.jsonl").exists()


def test_a_lake_project_with_a_tactic_an_attribute_and_an_initializer(tmp_path):
    project = tmp_path / "my project"
    write_text(project / "lakefile.toml", 'name = "mine"\n[[lean_lib]]\nname = "Mine"\n')
    write_text(
        project / "Mine" / "Setup.lean",
        "import Lean\nregister_simp_attr mine\ninitialize ready : IO.Ref Bool ← IO.mkRef true\n",
    )
    library = """import Mine.Setup
open Lean Elab Tactic in
elab "crush" : tactic => do if ← ready.get then evalTactic (← `(tactic| simp only [mine]))
@[irreducible] def answer := 42
@[mine] theorem answer_eq : answer = 42 := by unfold answer; rfl
theorem hole : False := sorry
macro "lemma" n:ident ":" t:term ":=" p:term : command => `(theorem $n : $t := $p)
"""
    proofs = [
        "theorem t : answer = 42 := by crush",
        "#eval answer\nlemma t : answer = 42 := by crush",
        "theorem t : 1 = 2 := hole.elim",
    ]
    source = write_rows(
        tmp_path / "in.jsonl", [{"lean": unseen(f"import Mine\n{p}\n")} for p in proofs]
    )
    out, options = tmp_path / "out.jsonl", LeanOptions(project=project, workers=1)
    expected = {"42": ["valid", "valid", "sorry"], "41": ["error", "error", "sorry"]}
    for number, outcomes in expected.items():
        write_text(project / "Mine.lean", library.replace("42", number))
        run_tool([find_lake(), "build", "Mine"], project)
        assert label(source, out, options).reused == 0
        assert [row["outcome"] for row in read_rows(out)] == outcomes
    assert label(source, out, ONE).outcomes == {"environment": 3}
    write_text(project / "lean-toolchain", "leanprover/lean4:v4.9.0\n")
    if "elan" not in str(find_lake()):
        with pytest.raises(LeansieveError, match=r"asks for Lean 4\.9\.0"):
            label(source, out, options)
