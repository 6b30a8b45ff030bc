import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leansieve.algebra.counterexamples import Examples
from leansieve.algebra.formulas import claim_of
from leansieve.heuristic.clues import CLUES, Library, clues_of
from leansieve.text.lexer import code_tokens

TRUE = [
    "(a b : ℝ) : 2 * a * b ≤ a ^ 2 + b ^ 2",
    "(a b c : ℝ) (h : 0 < a ∧ 0 < b ∧ 0 < c) (k : a * b * c = 1) : a + b + c ≥ 3",
    ": ∀ x y : ℝ, x + y = 7 → x - y = 1 → x = 4",
    "(x : ℝ) : x / 0 = 0 ∧ Real.sqrt (-|x|) = 0 ∧ -x ^ 2 ≤ 0 ∧ x⁻¹ * x ≤ 1",
    "(n : ℕ) : n - (n + 1) = 0 ∧ n / 2 * 2 ≤ n ∧ 6 ∣ n * (n + 1) * (n + 2) ∧ 0 < n !",
    "(a : ℤ) : a ^ 2 ≡ 0 [ZMOD 4] ∨ a ^ 2 % 4 = 1 ∧ Odd a",
]
FALSE = [
    "(a b : ℝ) : 2 * a * b < a ^ 2 + b ^ 2",
    "(a b c : ℝ) (k : a * b * c = 1) : a + b + c ≥ 3",
    "(n : ℕ) : n - 1 + 1 = n",
    "(n : Nat) (h : n > 1) : Nat.Prime n ∨ Even n",
    "(x : ℝ) (h : 0 < x) : ∀ y : ℝ, x * y ≤ x",
]
UNTOLD = [
    "(f : ℝ → ℝ) (x : ℝ) (h : f x = 1) : x < 0",
    "(x : ℝ) : ∃ y : ℝ, y = x + 1",
    "(n : ℕ) : ↑n / 2 * 2 = ↑n",
    ": 1 / 2 > 0",
]
WORDS = [
    *" ".join(TRUE + FALSE + UNTOLD).split(),
    "(",
    "((",
    "¬",
    "9" * 400,
    "have",
    ":= by",
    "\n  ",
]


def tried(signature):
    examples = Examples(claim_of(list(code_tokens(signature))))
    return examples.tried(examples.conclusion)


@pytest.mark.parametrize("signature", TRUE + FALSE + UNTOLD)
def test_only_a_false_claim_is_refuted(signature):
    trial = tried(signature)
    assert trial.refuted == (signature in FALSE)
    assert trial.tested > 0.5 or signature in UNTOLD


def test_equations_that_rounding_makes_singular_leave_a_claim_untried(monkeypatch):
    solve = np.linalg.solve
    monkeypatch.setattr(np.linalg, "solve", lambda squares, gaps: solve(0 * squares, gaps))
    assert not tried("(x y : ℝ) (h : x / y = 7.31) : x < y").tested


def test_a_sharp_inequality_has_no_slack():
    assert tried(TRUE[0]).slack == 0 < tried(TRUE[0] + " + 1").slack


def test_each_line_gets_its_own_claim_and_names():
    source = (
        "open Real\ntheorem t (a : ℝ) (h : 0 < a) : a < 0 ∨ 0 < a := by\n"
        "  have k : a ^ 2 > a := by\n    exact sqrt_pos.mpr h\n  left\n  exact Real.made_up h.le\n"
    )
    clues = clues_of(
        source,
        9,
        Library.of(["Real", "Real.sqrt_pos", "ℝ", "theorem", "by", "have", "exact", "left"]),
    )
    assert clues[:, 0].tolist() == [0, 0, 0, 0, 1], "an unknown name"
    assert clues[:, 8].tolist() == [0, 1, 1, 1, 1] and not clues[:, 4].any(), "a refuted claim"


@given(st.lists(st.sampled_from(WORDS), max_size=40), st.sampled_from(TRUE), st.integers(0, 80))
def test_any_text_has_finite_clues(words, signature, place):
    text = f"theorem t {signature[:place]} {' '.join(words)} {signature[place:]} := by\n  simp"
    clues = clues_of(text, 400, Library.of(["simp"]))
    assert clues.shape[1] == CLUES and np.isfinite(clues).all()


@pytest.mark.parametrize("part", ["(", "¬", "-", "a + ", "a ^ ", "a < 1 ∧ ", "∀ a b c d e f : ℝ, "])
@pytest.mark.parametrize("count", [25, 140, 5000])
def test_deep_claims_are_left_unread(part, count):
    assert 0 <= tried(f"(a : ℝ) : {part * count} a ≤ a").tested <= 1
