"""Pure functions on Lean text. Copied into every shipped folder, so imports here are relative."""
