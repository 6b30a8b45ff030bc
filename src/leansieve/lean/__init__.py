"""The only code that runs Lean."""
