from fractions import Fraction

import pytest
from support import cli, read_rows, write_rows

import leansieve
from leansieve.algebra.formulas import claim_of
from leansieve.algebra.simple_points import simple_counterexamples
from leansieve.text.lexer import code_tokens

OPEN = "(n : Nat) (h : 2 < n) : ∀ a b c : Nat, 0 < a * b → a ^ n + b ^ n ≠ c ^ n"
STATUSES = {
    "(n : Nat) : n + nope 1 = 2": "broken",
    "(a b : Nat) (h : a ≤ b) : a * a ≤ a + b": "false",
    ": ∀ a b : Int, a < b → a * a < b * b": "false",
    ": [1, 2].length = 3": "false",
    "(n : Nat) (h : n + 2 < n) : n = 7": "vacuous",
    ": ∀ n : Nat, n * 2 = 7 → n = 0": "vacuous",
    "(n : Nat) (h : n < 0) : False": "trivial",
    "(a b : Nat) : a * (b + 1) = a * b + a": "trivial",
    "(x y : Nat) :\n  x * (y + 1) = x * y + x": "duplicate",
    "(a b : Nat) : a * b + 1 = a * b + a": "false",
    OPEN: "open",
    "(f : Nat → Nat) : f m = f k": "doubtful",
}


@pytest.mark.heavy
def test_each_status_and_its_evidence(tmp_path):
    rows = [
        {"id": n, "statement": f"theorem t{n} {claim} := by", "mine": n}
        for n, claim in enumerate(STATUSES)
    ]
    done = cli("screen", write_rows(tmp_path / "in.jsonl", rows), "--out", tmp_path / "out.jsonl")
    found = read_rows(tmp_path / "out.jsonl")
    assert dict(zip(STATUSES, (row["status"] for row in found), strict=True)) == STATUSES, (
        done.stderr
    )
    assert [row["mine"] for row in found] == list(range(len(rows))) and found[8][
        "duplicate_of"
    ] == 7
    shown = [row for row in found if row["status"] in ("false", "vacuous", "trivial")]
    assert shown == [row for row in found if row["evidence"]]
    assert "t1_is_false : ¬ (∀ (a b : Nat) (h : a ≤ b), a * a ≤ a + b) :=" in found[1]["evidence"]
    assert "t5_is_vacuous : ∀ n : Nat, n * 2 = 7 → False :=" in found[5]["evidence"]
    with leansieve.Checker(leansieve.LeanOptions(backend="process", own_code=True)) as plain:
        assert all(row["valid"] for row in plain.check(row["evidence"] for row in shown))


@pytest.mark.heavy
def test_a_failed_attempts_statement_is_not_broken(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": "theorem t : 1 = 1 := by nope"}])
    assert leansieve.screen(source, tmp_path / "out.jsonl") == {"trivial": 1}


def test_counterexamples_satisfy_their_equations_exactly():
    text = "(a b c : ℝ) (h : 0 < a ∧ 0 < b ∧ 0 < c) (e : a * b * c = 1) : a + b + c ≤ a * b + b * c + c * a"
    points = simple_counterexamples(claim_of(list(code_tokens(text))))
    assert points
    for a, b, c in (point.values() for point in points):
        assert min(a, b, c) > 0 and a * b * c == Fraction(1) and a + b + c > a * b + b * c + c * a
