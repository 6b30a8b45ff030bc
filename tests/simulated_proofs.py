"""Proofs, each with the line on which Lean first fails. `test_mathlib.py` confirms those lines."""

HEADER = "import Mathlib\nopen Real\n"
REALS = "(a b : ℝ) (ha : 0 < a) (hb : 0 < b)"
PACKED = "(a b : ℝ) (h : 0 < a ∧ 0 < b)"
AM_GM = f"{REALS} : 2 * a * b ≤ a ^ 2 + b ^ 2"
FRACTIONS = f"{REALS} : 2 ≤ a / b + b / a"

_CASES = [
    (AM_GM, "nlinarith [sq_nonneg (a + b),\n    sq_nonneg (a - b)]", None),
    (AM_GM, "nlinarith [sq_nonneg (a + b)]", 1),
    (AM_GM, "have := sq_nonneg (a - b)\n  linarith\n  <;> simp_all\n  <;> omega", None),
    (AM_GM, "have := sq_nonneg (a - b)\n  linarith\n  linarith", 3),
    (AM_GM, "have k : 0 < a * b := mul_pos ha hb\n  have := sq_nonneg (a - b)", 2),
    (AM_GM, "nlinarith [sq_nonneg (a - b), mul_nonneg ha hb]", 1),
    (AM_GM, "nlinarith [sq_nonneg (a - b), mul_nonneg ha.le hb.le]", None),
    (AM_GM, "try linarith\n  linarith [sq_nonneg (a - b)]", None),
    (AM_GM, "nlinarith [sq_nonneg (a - b),\n    sq_nonneg (a + b)", 2),
    (f"{REALS} : 0 < a * b", "linarith", 1),
    (f"{REALS} : 0 < a * b", "nlinarith", None),
    (f"{REALS} : 0 ≤ a * b", "nlinarith only []", 1),
    (f"{PACKED} : 0 < a * b + √a", "positivity", 1),
    (f"{PACKED} : 0 < a * b + √a", "obtain ⟨x, y⟩ := h; positivity", None),
    (f"{PACKED} : 0 < a * b", "apply mul_pos\n  · exact h.1\n  · exact h.1", 3),
    (f"{PACKED} : 0 < a * b ∧ 0 < b", "refine ⟨mul_pos h.1 ?_, h.2⟩\n  linarith", None),
    (FRACTIONS, "field_simp\n  nlinarith [sq_nonneg (a - b)]", None),
    (FRACTIONS, "field_simp\n  nlinarith [sq_nonneg (a - 1)]", 2),
    (FRACTIONS, "nlinarith [sq_nonneg (a - b)]", 1),
    (FRACTIONS, "rw [le_div_iff₀ ha]\n  nlinarith", 1),
    (f"{REALS} : 1 ≤ (a + b) / a", "rw [le_div_iff₀ (by positivity)]\n  linarith", None),
    (": ∀ x : ℝ, 1 < x → x < 0 ∨ 0 < x", "intro y h\n  right\n  linarith", None),
    (": ∀ x : ℝ, 1 < x → x < 0 ∨ 0 < x", "intro y h\n  apply Or.inl\n  linarith", 3),
    ("(x : ℝ) : x < 0 ∨ 0 ≤ x", "refine or_iff_not_imp_left.2 fun h => ?_\n  linarith", None),
    ("(x : ℝ) (h : x = 1 ∨ x = 2) : x < 2", "rcases h with h | h\n  linarith\n  linarith", 3),
    ("(x : ℝ) (h : x = 1 ∨ x = 2) : x ≠ 0", "cases h <;> intro k <;> linarith", None),
    (": ∃ x y : ℝ, 0 < x ∧ x + y < 1", "use 1 / 3, 1 / 3\n  constructor <;> linarith", None),
    (": ∃ x y : ℝ, 0 < x ∧ x + y < 1", "use 1 / 2, 1 / 2\n  constructor\n  all_goals linarith", 3),
    ("(n m : ℕ) (h : n < m) : n + 1 ≤ m", "linarith", None),
    ("(n m : ℝ) (h : n < m) : n + 1 ≤ m", "linarith", 1),
    ("(n m : ℕ) : n - m + m = n", "linarith", 1),
    (f"{REALS} : (a + b) ^ 2 = a ^ 2 + 2 * a * b + b ^ 2", "ring", None),
    (f"{REALS} : a < a + 2", "calc a < a + 1 := by linarith\n    _ < a + 2 := by linarith", None),
    (f"{REALS} : a < a + 2", "calc a < a + 3 := by linarith\n    _ < a + 2 := by linarith", 2),
]
CASES = [
    (f"{HEADER}theorem t {claim} := by\n  {tactics}\n", line and line + 3)
    for claim, tactics, line in _CASES
]
