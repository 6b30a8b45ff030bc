"""Makes a Lean file from a language model's reply."""
