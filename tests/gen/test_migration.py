import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import built_project, cli, read_json, read_rows, write_rows, write_text

import leansieve
from leansieve.gen.migration.renames import removed_names
from leansieve.syntax.files.old_spellings import margins
from leansieve.text.lexer import applied, code_tokens

# `le_div_iff` is in the table of removed names. `moved` is deprecated, and now says less.
LIBRARY = """
@[irreducible] def half (n : Nat) := n / 2
@[irreducible] def Small (n : Nat) := n < 9
theorem le_div_iff₀ : half 4 = 2 ↔ True := by unfold half; decide
theorem Small.fresh : Small 1 := by unfold Small; decide
@[deprecated Small.fresh (since := "2026-01-01")] theorem moved : True := trivial
macro "∑ " x:ident " ∈ " s:term ", " f:term:67 : term => `(List.sum (List.map (fun $x => $f) $s))
"""
OLD = {
    "removed": "theorem t : half 4 = 2 := by\n  -- le_div_iff\n  exact le_div_iff.mpr trivial",
    "deprecated": "theorem t : Small 1 := by\n  exact moved",
    "operator": "theorem t : ∑ x in [1, 2], x = 3 := by\n  rfl",
    "finished": "theorem t : 1 = 1 := by\n  dsimp only <;> rfl\n  rfl\n  rfl",
    "idle": "theorem t (p : Prop) (h : p) : p := by\n  simp <;> exact h",
    "in brackets": "theorem t : 1 = 1 := by\n  exact id (by dsimp only; rfl)",
    "in a calc": "theorem t : 1 = 1 := by\n  calc 1 = 0 + 1 := by rfl; rfl\n    _ = 1 := rfl",
    "local": "theorem t (le_div_iff : False) : Small 1 := by\n  have := le_div_iff\n  exact moved",
}
UNCHANGED = {
    "valid": "theorem t : True := by\n  exact moved",
    "false": "theorem t : half 4 = 3 := by\n  exact le_div_iff.mpr trivial",
    "in the claim": "theorem t : @le_div_iff.{} = le_div_iff.{} := by\n  rfl",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return built_project(tmp_path_factory.mktemp("renamed"), {"Mathlib": LIBRARY})


def rows_of(proofs):
    return [{"id": name, "lean": f"import Mathlib\n{text}\n"} for name, text in proofs.items()]


@pytest.mark.heavy
def test_only_rewrites_that_lean_accepts_are_kept(project, tmp_path):
    given = rows_of(OLD | UNCHANGED)
    source, out = write_rows(tmp_path / "in.jsonl", given), tmp_path / "out.jsonl"
    done = cli("migrate", source, "--out", out, "--project", project)
    assert "8 of the valid rows were rewritten" in done.stdout, done.stderr
    rows = {row["id"]: row for row in read_rows(out)}
    assert {name: row["renamed"] for name, row in rows.items() if "renamed" in row} == {
        "removed": {"le_div_iff": "le_div_iff₀"},
        "deprecated": {"moved": "Small.fresh"},
        "operator": {"in": "∈"},
        "finished": {"rfl\n  rfl": ""},
        "idle": {"simp <;>": ""},
        "in brackets": {"; rfl": ""},
        "in a calc": {"; rfl": ""},
        "local": {"moved": "Small.fresh"},
    }
    assert "-- le_div_iff\n  exact le_div_iff₀.mpr" in rows["removed"]["lean"]
    assert all(rows[row["id"]]["lean"] == row["lean"] for row in rows_of(UNCHANGED))
    assert [row["valid"] for row in rows.values()] == [True] * 9 + [False] * 2


@pytest.mark.heavy
def test_published_proofs_are_migrated_or_set_aside_and_samples_are_not(project, tmp_path):
    write_rows(tmp_path / "proofs.jsonl", rows_of(OLD | UNCHANGED))
    recipe = write_text(
        tmp_path / "recipe.toml",
        """
        sources.old = { kind = "records", path = "proofs.jsonl", migrate = true }
        sources.fresh = { kind = "records", path = "proofs.jsonl", mutate = false }
        mutants.per_proof = 2
        """,
    )
    stages = ["download", "generate", "mutate", "label"]
    leansieve.run(recipe, tmp_path, stages=stages, project=project)
    rows = {row["id"]: row for row in read_rows(tmp_path / "data" / "labelled.jsonl")}
    assert rows["old/removed"]["valid"] and rows["fresh/removed"]["error_kind"] == "unknown_name"
    set_aside = {row["id"] for row in read_rows(tmp_path / "data" / "set-aside.jsonl")}
    assert set_aside == {"old/false", "old/in the claim"} and not set_aside & rows.keys()
    parents = {row["parent"] for row in rows.values() if "parent" in row}
    assert parents and all(rows[parent]["valid"] for parent in parents)
    report = read_json(tmp_path / "data" / "stamps" / "label.json")["report"]
    assert report["migrated"] == 8 and report["set_aside"]["statement"] == 1
    assert report["error_kinds"]["real"]["unknown_name"] and report["error_kinds"]["generated"]


def test_tactics_at_the_margin_are_indented():
    old = "theorem t : True := by\nhave h : True := by\n  trivial\nexact h\n"
    new = "theorem t : True := by\n  have h : True := by\n    trivial\n  exact h\n"
    assert applied(old, margins(old)) == new and not any(margins(new))


@given(st.text("ab \n-/():=", max_size=30))
def test_indenting_changes_no_word(text):
    source = f"theorem t : True := by\n{text}"
    before, after = (list(code_tokens(x)) for x in (source, applied(source, margins(source))))
    assert [word.text for word in before] == [word.text for word in after]


def test_the_table_has_the_commonest_renames():
    table = removed_names()
    assert all(f"{old}₀" in table[old] for old in ("le_div_iff", "div_le_div_iff", "div_lt_iff"))
    assert all(new and old not in new for old, new in table.items())
