"""The ways in which Lean lets one thing be spelled."""

SYMBOLS = {"<=": "≤", ">=": "≥", "->": "→", "<->": "↔", "/\\": "∧", "\\/": "∨", "<-": "←"}
"""ASCII that Lean reads as exactly this symbol."""

SYNONYMS = SYMBOLS | {
    "Nat": "ℕ", "Int": "ℤ", "Rat": "ℚ", "Real": "ℝ", "Complex": "ℂ", "NNReal": "ℝ", "PNat": "ℕ",
    "pi": "π", "√": "sqrt", "!=": "≠", "λ": "fun", "↦": "=>", "in": "∈", "forall": "∀",
    "exists": "∃", "Not": "¬", "!": "factorial",
}  # fmt: skip
"""Near enough for two claims to look alike, though Lean may tell them apart."""

PLAIN_WORDS = {
    "->": "→", "<->": "iff", "↔": "iff", "≤": "<=", "≥": ">=", "≠": "!=", "←": "<-", "∧": "and",
    "/\\": "and", "∨": "or", "\\/": "or", "¬": "not", "∀": "forall", "∃": "some", "⟨": "<<",
    "⟩": ">>", "∣": "dvd", "∈": "in", "∉": "notin", "↦": "=>", "λ": "fun", "ℕ": "Nat", "ℤ": "Int",
    "ℚ": "Rat", "ℝ": "Real", "ℂ": "Complex", "∑": "sum", "∏": "prod", "⊢": "goal", "↑": "up",
    "∘": "after", "√": "sqrt", "⊆": "subset", "∫": "integral",
}  # fmt: skip
"""For a byte-level tokenizer, which spends up to three tokens on a symbol. Shipped models were
trained on exactly these."""
