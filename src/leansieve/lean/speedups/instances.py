"""Examples that make Lean search for the instances which most proofs need.

A worker runs them once for each project, and starts every proof with what they found. They decide
no verdict, and it does not matter whether they succeed.
"""

_FIELDS = ("ℝ", "ℚ")
_ORDERED = (*_FIELDS, "ℤ", "ℕ")
_NUMBERS = (*_ORDERED, "ℂ")
_GIVEN = "(a b c : {0}) (n : ℕ) (f : {0} → {0})"
_ORDER = "(ha : 0 < a) (hb : b > 1) (hc : 0 ≤ c ∧ c ≠ 2) (h : a + b ≥ 3 * c)"
_EQUATIONS = "(h : 2 * a + b = 7) (k : a * b - c ^ 2 = 12) (hf : ∀ x, f x = x ^ 2 + 1) (hc : c ≠ 0)"

_TIDYING = (
    *("norm_num at *", "simp_all", "ring_nf at *", "field_simp at *", "aesop", "push_cast at *"),
    "simp only [mul_comm, mul_assoc, mul_left_comm, add_comm, add_assoc, add_left_comm] at *",
    "simp [mul_add, add_mul, mul_sub, sub_mul, sq, pow_succ, sub_eq_add_neg, div_eq_mul_inv] at *",
)
_ARITHMETIC = ("linarith", "nlinarith", "positivity", "gcongr", "apply le_of_sub_nonneg", "omega")
_HINTS = (
    "sq_nonneg (a - b), sq_nonneg (a + 2 * c), mul_self_nonneg (a - 1), mul_pos ha ha",
    "mul_nonneg ha.le hc.1, pow_pos ha 3, pow_nonneg hc.1 2, add_pos ha ha, mul_le_mul_of_nonneg_left h hc.1",
    "abs_nonneg a, sq_abs b, le_abs_self c, abs_mul_abs_self a, sub_nonneg.2 h, sub_pos.2 hb",
)
_REWRITES = (
    *("div_le_div_iff₀", "le_div_iff₀", "div_le_iff₀", "div_lt_div_iff₀", "lt_div_iff₀"),
    *("div_le_one", "div_add_div", "← sub_nonneg", "← sub_pos", "div_eq_iff"),
)
_POSITIVE = "(ha : 0 < a) (hb : 0 < b) (hc : 0 < c) (h : c < b)"
_BOUNDS = [
    *(f"field_simp\n  {step} <;> nlinarith" for step in ("skip", "rw [le_div_iff₀]")),
    *(f"apply {rule} <;> positivity" for rule in ("div_le_div₀", "mul_lt_mul_of_pos_left")),
    "rw [← sub_nonneg]\n  field_simp\n  apply div_nonneg <;> ring_nf <;> positivity",
    "nlinarith [div_pos ha hb, div_nonneg ha.le hb.le, add_nonneg ha.le hb.le, sq_pos_of_pos ha]",
    "calc _ ≤ a := by gcongr\n    _ = b := by ring\n    _ ≤ _ := by linarith",
]
_NUMERALS = (*range(2, 65), 72, 80, 81, 90, 96, 100, 108, 120, 128, 144, 180, 216, 256, 360, 1000)


def _tried(kinds: tuple[str, ...], given: str, claims: list[str], steps: list[str]) -> list[str]:
    return [
        f"example {_GIVEN.format(kind)} {given} : {claim} := by\n  {step}"
        for kind in kinds
        for claim in claims
        for step in steps
    ]


def warm_up_examples() -> list[str]:
    polynomial = ["2 * a * b ≤ a ^ 2 + b ^ 2 + c * 4", "0 < a ^ 3 * (b - c) ^ 2 + a * b"]
    fractions = ["a / (b + 1) + 1 / 2 ≤ (a ^ 2 + 3) / (2 * b)", "a⁻¹ * 0.5 < |b - c| ∨ -a = n"]
    roots = ["Real.sqrt (a * b) ≤ (a + Real.sqrt 2 ^ 2) / 2"]
    equations = [
        "f (a + 1) * 3 - b = (a - b) ^ 2 / c",
        "a = 0 ∨ a * b = c * 2 ∧ ∑ i ∈ Finset.range 3, f i = n",
    ]
    remainders = ["3 ∣ a ^ 2 + b ∧ (a * b) % 4 = 1 ∧ a / 2 ≤ 2 ^ n"]
    # Lean would go over the whole sum again for each exponent whose type it had to guess.
    numerals = [" + ".join(f"{n} * a ^ ({n % 9} : Nat)" for n in _NUMERALS) + " ≥ 1 / 3"]
    hinted = [f"nlinarith [{hints}]" for hints in _HINTS]
    return [
        *_tried(_ORDERED, _ORDER, polynomial, [*_TIDYING, *_ARITHMETIC]),
        *_tried(_ORDERED, _ORDER, polynomial[:1], hinted),
        *_tried(_FIELDS, _ORDER, fractions, [*_TIDYING, *_ARITHMETIC]),
        *_tried(
            _FIELDS, _ORDER, fractions[:1], [f"rw [{rule}] <;> positivity" for rule in _REWRITES]
        ),
        *_tried(("ℝ",), _ORDER, roots, [*_TIDYING, *_ARITHMETIC]),
        *_tried(
            _NUMBERS, _EQUATIONS, equations, [*_TIDYING, "linarith", "ring", "linear_combination h"]
        ),
        *_tried(("ℤ", "ℕ"), _ORDER, remainders, [*_TIDYING, "decide", "zify", "interval_cases b"]),
        *_tried(("ℝ",), _POSITIVE, ["a / b ≤ (a + b) ^ 2 / (b * c)", "a * c < a * b"], _BOUNDS),
        *_tried(_ORDERED, _ORDER, numerals, ["linarith", "norm_num"]),
    ]
