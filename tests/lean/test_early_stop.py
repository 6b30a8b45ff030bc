"""A failing step ends the check, and the verdict and first error stay plain Lean's."""

import pytest
from support import read_rows, write_rows

from leansieve import LeanOptions, label

pytestmark = pytest.mark.heavy

CLAIM = "theorem t (n : Nat) (h : n = 0 ∨ n = 1) : n < 2 ∧ n < 3 := by\n  "
FAILING = [
    "have a : n = 5 := by omega\n  REST",
    "have a : n = 5 := by\n    skip\n  REST",
    "have a : n = n := by\n    have b : n = 5 := by omega\n    REST\n  omega",
    "have a := nope\n  REST",
    "constructor\n  · exact nope\n  · REST",
    "constructor\n  case left => rfl\n  next => REST",
    "cases h with\n  | inl a => exact a\n  | inr a => REST",
    "refine ⟨?_, ?_⟩\n  calc n < 0 := by omega\n    _ < 2 := by REST",
    "simp only [nope]; REST",
    "constructor <;> (exact nope; REST)",
    "constructor\n  all_goals\n    exact nope\n    REST",
    "obtain ⟨a, b⟩ : n = 5 ∧ True := by\n    exact nope\n    REST\n  omega",
]
VALID = [
    "try (have a : n = 5 := by omega)\n  omega",
    "first\n  | have a : n = 5 := by omega\n    skip\n  | omega",
    "fail_if_success (have a : n = 5 := by omega)\n  omega",
    "repeat (have a : n = 5 := by omega)\n  omega",
    "constructor <;> first | (exact nope) | omega",
    "have a : n = n := by\n    try exact nope\n    rfl\n  omega",
]


def verdicts(tmp_path, rest, **options):
    rows = [{"lean": CLAIM + proof.replace("REST", rest)} for proof in (*FAILING, *VALID)]
    path = write_rows(tmp_path / "rows.jsonl", rows)
    label(path, path, LeanOptions(**options), cache=False)
    return [(row["outcome"], row["error_line"], row["error"]) for row in read_rows(path)]


def test_nothing_runs_after_the_first_error(tmp_path):
    plain = verdicts(tmp_path, "omega", backend="process")
    assert [outcome for outcome, *_ in plain] == ["error"] * len(FAILING) + ["valid"] * len(VALID)
    assert verdicts(tmp_path, "sleep 600000", timeout=20) == plain
