"""The ways in which Lean lets one thing be spelled."""

SYMBOLS = {"<=": "≤", ">=": "≥", "->": "→", "<->": "↔", "/\\": "∧", "\\/": "∨", "<-": "←"}
"""ASCII that Lean reads as exactly this symbol."""

SYNONYMS = SYMBOLS | {
    "Nat": "ℕ", "Int": "ℤ", "Rat": "ℚ", "Real": "ℝ", "Complex": "ℂ", "NNReal": "ℝ", "PNat": "ℕ",
    "pi": "π", "√": "sqrt", "!=": "≠", "λ": "fun", "↦": "=>", "in": "∈", "forall": "∀",
    "exists": "∃", "Not": "¬", "!": "factorial",
}  # fmt: skip
"""Near enough for two claims to look alike, though Lean may tell them apart."""
