"""The definition of "valid", on real Lean."""

import random
from contextlib import closing

import pytest
from support import BAD, DATA, GOOD, read_rows

from leansieve import LeanOptions
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.verdict import Attempt

pytestmark = pytest.mark.heavy

CASES = read_rows(DATA / "labels.jsonl")
random.Random(0).shuffle(CASES)
FINE = "theorem fine : 1 = 1 := rfl\n"
MORE = {
    "example : 1 = 2 := sorry": "sorry",
    FINE + "open Nat in\nexample : 1 = 2 := by admit": "sorry",
    FINE + "mutual\nexample : 1 = 2 := sorry\nend": "sorry",
    FINE + "instance : Inhabited Empty := ⟨sorry⟩": "sorry",
    FINE + 'macro "hide" : command => `(example : False := sorry)\nhide': "sorry",
    FINE + "#guard_msgs (drop all) in\ntheorem lost : Nat.nope 3 := trivial": "unchecked",
    FINE + "unsafe example : False := lcProof": "unchecked",
    FINE + "/-- info: 2 -/\n#guard_msgs in\n#eval 1 + 1": "valid",
    FINE + "partial def spin (n : Nat) : Nat := spin n": "valid",
    FINE + "/- never closed": "error",
    "example : 10 * 10 = 100 := by decide +native": "axiom",
    "namespace Mine\naxiom propext : False\ntheorem t : False := propext": "axiom",
    "structure Pos where\n  n : Nat\n  h : 0 < n\ninstance : Nonempty Nat := ⟨0⟩": "no_theorem",
    'macro "unused" : command => `(theorem t : True := trivial)': "no_theorem",
    'macro "state" n:ident : command => `(theorem $n : True := trivial)\nstate it': "valid",
    "set_option warningAsError true\ntheorem t (n : Nat) (h : 0 < n) : True := trivial": "error",
    "set_option Elab.async true\ntheorem t : 1 = 2 := by omega": "error",
    "module\ntheorem t (n : Nat) : n = n := rfl": "valid",
    "module\npublic theorem t : 1 = 2 := sorry": "sorry",
    "inductive T | a | b\nderiving DecidableEq, Repr\ntheorem t : T.a ≠ T.b := by decide": "valid",
    "def f (n : Nat) : Nat := if h : n = 0 then 0 else f (n - 1)\n#eval f 2\n"
    "theorem t : f 0 = 0 := by simp [f]": "valid",
    "theorem t : True := by\n  trivial\nwhere gap : False := sorry": "sorry",
}
MATCH = "(n : Nat) : (match n with | 0 => 1 | _ + 1 => 2) > 0"
STATEMENTS = [
    (f"theorem t {MATCH} := sorry", f"theorem h {MATCH} := by split <;> omega", "valid"),
    ("example (a : Nat) : a = a := sorry", "example (b : Nat) : b = b := rfl", "valid"),
    (FINE.replace("rfl", "sorry"), "import Std.Data.HashMap\n#eval 1\n" + FINE, "valid"),
    (
        "theorem t : (⟨1, by omega⟩ : Fin 2).val = 1 := sorry",
        "theorem t : (⟨1, by decide⟩ : Fin 2).val = 1 := rfl",
        "valid",
    ),
    (
        "theorem t.{u} (α : Type u) (a : α) : a = a := sorry",
        "theorem t (α : Type) (a : α) : a = a := rfl",
        "wrong_statement",
    ),
    (
        "inductive P : Prop\ntheorem t : P := sorry",
        "inductive P : Prop | free\ntheorem t : P := .free",
        "wrong_statement",
    ),
    ("theorem t : 2 + 2 = 4 := sorry", "theorem t : 4 = 4 := rfl", "wrong_statement"),
    ("theorem t : Nat.nope := sorry", FINE, "environment"),
]


@pytest.fixture(scope="module")
def pool():
    with closing(open_pool(LeanOptions(workers=1))) as pool:
        yield pool


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_tricky_files(pool, case):
    verdict = pool.check(Attempt.of(case), 60)
    assert verdict.valid is (None if case["kind"] == "bad_import" else case["valid"]), verdict


@pytest.mark.parametrize("lean", MORE)
def test_outcomes(pool, lean):
    verdict = pool.check(Attempt(lean), 60)
    assert verdict.outcome == MORE[lean], verdict


@pytest.mark.parametrize(("statement", "lean", "outcome"), STATEMENTS)
def test_statements_are_compared_by_meaning(pool, statement, lean, outcome):
    verdict = pool.check(Attempt(lean, statement), 60)
    assert verdict.outcome == outcome, verdict
    assert "statement" in verdict.checks


def test_nothing_leaks_between_attempts(pool):
    probe = Attempt("theorem other : 3 + 0 = 3 := good 3")
    outcomes = [pool.check(own, 60).outcome for own in (Attempt(GOOD), Attempt(GOOD), probe)]
    assert outcomes == ["valid", "valid", "error"]


def test_a_reused_opening_is_still_audited(pool):
    for gap, outcome in (("rfl", "valid"), ("sorry", "sorry"), ("sorry", "sorry")):
        assert pool.check(Attempt(f"theorem h : 1 = 1 := {gap}\n{GOOD}"), 60).outcome == outcome


def test_error_line_and_parsing(pool):
    verdict = pool.check(Attempt("import Init\r\n\r\n" + BAD), 60)
    assert (verdict.error_line, verdict.parses) == (4, True)
    assert "omega" in verdict.error
    assert pool.check(Attempt(BAD + "theorem ("), 60).parses is False


def test_native_axioms_can_be_allowed_but_not_forged():
    forged = "axiom t._native.ax : false = true\ntheorem t : false = true := t._native.ax"
    with closing(open_pool(LeanOptions(workers=1, allow_native=True))) as pool:
        assert pool.check(Attempt("theorem t : 99 < 100 := by native_decide"), 60).valid
        assert pool.check(Attempt(forged), 60).outcome == "axiom"
