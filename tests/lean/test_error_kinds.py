import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_rows, write_rows

from leansieve import LeanOptions, label
from leansieve.dataset.labels import kind_of, label_of
from leansieve.lean.error_kinds import error_kind

KINDS = [
    ("theorem t (n : Nat) : Nat.nope n = 1 := by rfl", "statement"),
    ("theorem t (n : Nat)\n    (h : n + true = 1) :\n    n = 1 := by\n  omega", "statement"),
    ("theorem t (n : Nat) : n + := by omega", "statement"),
    ("theorem t (α β γ : Nat) : α = α := by exact nope", "unknown_name"),
    ("theorem t (n : Nat) : n = n ∧ n = n := by\n  constructor\n  rfl", "unsolved_goals"),
    ("theorem t (n : Nat) : n = n := by\n  rfl\n  rfl", "no_goals"),
    ("theorem t (n : Nat) : n = n := by\n  exact (rfl", "syntax"),
    ("theorem t (n : Nat) : n = 1 := by omega", "tactic_failed"),
    ("theorem t (n : Nat) : n = 1 := Nat.le_refl n", "type_mismatch"),
    ("theorem t (n : Nat) : n = n := rfl", None),
]


@pytest.mark.heavy
@pytest.mark.parametrize("backend", ["worker", "process"])
def test_an_error_in_the_claim_is_told_from_one_in_the_proof(tmp_path, backend):
    path = write_rows(tmp_path / "rows.jsonl", [{"lean": lean} for lean, _ in KINDS])
    for _ in range(2):  # The second time from the store.
        label(path, path, LeanOptions(backend=backend))
        assert [(row["lean"], row["error_kind"]) for row in read_rows(path)] == KINDS


def test_imported_labels_blame_the_claim_only_when_the_line_holds_no_proof():
    row = {"valid": False, "error": "unknown identifier 'x'", "error_line": 1}
    assert kind_of(row | {"lean": "theorem t : x = 1 := by\n  simp"}) == "statement"
    assert kind_of(row | {"lean": "theorem t : 1 = 1 := by exact x"}) == "unknown_name"
    broken = row | {"error_kind": "statement"}
    assert label_of(broken) is None and label_of(broken, True, True) is False


@given(st.text(), st.text(), st.integers(-1, 4), st.none() | st.integers(0, 60))
def test_any_error_has_a_kind(text, error, line, column):
    assert error_kind(f"theorem t : {text}", error, line, column).isidentifier()
