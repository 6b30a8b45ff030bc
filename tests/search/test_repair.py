from contextlib import closing

import pytest
from support import cli, read_rows, write_rows

import leansieve
from leansieve import Checker, LeanOptions, LeansieveError, SearchOptions
from leansieve.gen.retrieval import ProofIndex, fitted, solved_theorem
from leansieve.search.prover import Workbench

CLAIM = "theorem t{} (a b : Nat) (h : a < b) : a + 1 ≤ b ∧ a < b + 7 := by\n"
BROKEN = {
    "a step after the end": "  omega\n  rfl",
    "a weak step in a have": "  have k : a < b + 7 := by\n    rfl\n  exact ⟨h, k⟩",
    "a false have": "  have k : b < a := by omega\n  exact ⟨h, Nat.lt_add_right 7 h⟩",
    "two failures": "  constructor\n  · exact made_up\n  · trivial",
    "goals left": "  constructor\n  exact h",
    "a failing tail": "  constructor <;> exact h",
    "a tail that fails before its end": "  constructor <;> rfl <;> omega",
    "cut short": "  refine ⟨h, ?_⟩\n  simp only [Nat.add_comm,",
    "a sorry": "  refine ⟨h, ?_⟩\n  sorry",
    "a later case": "  refine ⟨h, ?_⟩\n  cases a with\n  | zero => skip <;> omega\n  | succ k =>\n    skip",
    "goals left in braces": "  constructor\n  { skip }\n  exact Nat.lt_add_right 7 h",
    "a case after a by": "  cases b with\n  | zero => exact absurd h (by omega)\n  | succ k =>\n    skip",
    "many goals": "  refine ⟨h, ?_⟩\n  rcases a with " + "_ | " * 15 + "a",
}
KEPT = {
    "a weak step in a have": "exact ⟨h, k⟩",
    **dict.fromkeys(("cut short", "a sorry"), "refine ⟨h, ?_⟩"),
    **dict.fromkeys(("two failures", "goals left", "a failing tail"), "constructor"),
    "a step after the end": "omega",
    "a tail that fails before its end": "constructor <;> (try rfl) <;> (try omega)",
    "a false have": "Nat.lt_add_right",
    "a later case": "skip <;> omega",
    "goals left in braces": "exact Nat.lt_add_right 7 h",
    "a case after a by": "exact absurd h (by omega)\n  | succ k =>\n    skip\n",
    "many goals": "_ | _ | a",
}
SLOW = [f"{CLAIM.format('')}  sleep {60_000 + number}\n  omega" for number in range(5)]
OPEN = "theorem hard (f : Nat → Nat) (n : Nat) : n = n ∧ f n < f (n + 1) := by\n  refine ⟨rfl, ?_⟩\n  simp"


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repair")
    rows = [
        {"id": name, "problem": name, "lean": CLAIM.format(number) + proof}
        for number, (name, proof) in enumerate(BROKEN.items())
    ]
    rows += [
        {"id": t, "problem": "own", "lean": f"{CLAIM.format('')}  {t}"} for t in ("rfl", "omega")
    ]
    rows += [
        {"id": "open", "lean": OPEN},
        {"id": "unstated", "lean": "theorem u : Real.sqrt 4 = 2 := by\n  simp"},
        {"id": "false", "lean": "theorem f (n : Nat) : n - 1 + 1 = n := by\n  simp"},
        {
            "id": "swapped",
            "lean": "theorem s : 1 = 1 := by\n  rfl",
            "statement": "theorem s : 1 = 2 := by sorry",
        },
    ]
    files = [folder / name for name in ("out.jsonl", "subgoals.jsonl")]
    source = write_rows(folder / "in.jsonl", rows)
    done = cli(
        "repair", source, "--out", files[0], "--subgoals", files[1], "--seconds", 16, "--workers", 1
    )
    assert done.returncode == 0, done.stderr
    return (
        done.stdout + done.stderr,
        {row["id"]: row for row in read_rows(files[0])},
        read_rows(files[1]),
    )


@pytest.mark.heavy
def test_it_keeps_what_lean_accepted_and_says_what_changed(repaired):
    rows = [repaired[1][name] for name in BROKEN]
    for row in rows:
        assert row["repaired"] and KEPT[row["id"]] in row["lean"], row
        assert all(change.startswith("line ") for change in row["changes"]), row
    with Checker(LeanOptions(backend="process", workers=1)) as plain:
        assert all(row["valid"] for row in plain.check(row["lean"] for row in rows))


@pytest.mark.heavy
def test_own_proofs_are_counted_apart_and_nothing_false_is_repaired(repaired):
    said, rows, subgoals = repaired
    assert f"proved 1 itself, and {len(BROKEN)} more were repaired" in said
    assert "claims of 1 theorems do not compile" in said
    assert rows["omega"]["lean"] and not rows["omega"]["repaired"]
    assert not any(rows[name]["lean"] for name in ("rfl", "open", "false", "swapped"))
    assert subgoals[0]["statement"].endswith("(n : Nat) : f n < f (n + 1) := by sorry\n")
    assert not any(row["id"].startswith("false") for row in subgoals)


@pytest.mark.slow
def test_slow_attempts_leave_time_for_a_search_from_the_statement(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": text} for text in SLOW])
    options, search = LeanOptions(workers=1), SearchOptions(seconds=30)
    assert leansieve.repair(source, tmp_path / "out.jsonl", options, search=search).repaired == 1


@pytest.mark.slow
def test_indexing_the_library_is_no_part_of_the_budget(tmp_path):
    lean = "theorem t (a b : Nat) : a.gcd b = b.gcd a := by\n  exact?\n  rfl"
    source, out = write_rows(tmp_path / "in.jsonl", [{"lean": lean}]), tmp_path / "out.jsonl"
    leansieve.repair(source, out, LeanOptions(workers=1), search=SearchOptions(seconds=2))
    assert read_rows(out)[0]["changes"] == ["line 3: dropped `rfl`"]


@pytest.mark.heavy
def test_a_draft_does_not_pay_again_for_its_siblings_steps():
    slow = f"{CLAIM.format('')}  sleep 1500\n"
    with closing(Workbench(LeanOptions())) as bench:
        assert bench.check(f"{slow}  rfl", None).outcome == "error"
        assert bench.check(f"{slow}  omega", None, 1).valid


def test_borrowed_steps_are_renamed_to_fit():
    solved = solved_theorem(
        "theorem a (x y : ℝ) (p : 0 < x) (q : x < y) : 0 < y := by\n  have h := q\n  exact p.trans h",
        "",
    )
    goal = solved_theorem(
        "theorem b (y u : ℝ) (h : y < u) (k : 0 < y) : 0 < u := by\n  simp", ""
    ).goal
    assert fitted(solved, goal) == "have h' := h\nexact k.trans h'"


@pytest.mark.heavy
def test_a_search_borrows_from_an_index(tmp_path):
    claim = "theorem t ({0} : Nat) : ∃ k, {0} * 37 < k ∧ k % 1009 = 5 := by"
    rows = [
        {"lean": claim.format("n") + "\n  exact ⟨1009 * 37 * n + 5, by omega⟩", "valid": True},
        {"lean": claim.format("m") + "\n  simp", "valid": False},
    ]
    index, out = tmp_path / "proofs.index", tmp_path / "out.jsonl"
    assert leansieve.build_index(write_rows(tmp_path / "rows.jsonl", rows), index) == 1
    source = write_rows(tmp_path / "in.jsonl", [{"statement": claim.format("j") + " sorry"}])
    leansieve.prove(source, out, search=SearchOptions(index=index, seconds=10))
    assert "1009 * 37 * j + 5" in read_rows(out)[0]["lean"]
    with pytest.raises(LeansieveError, match="not an index"):
        ProofIndex.load(source)
    with pytest.raises(LeansieveError, match="no row is `valid`"):
        leansieve.build_index(write_rows(tmp_path / "rows.jsonl", rows[1:]), index)
