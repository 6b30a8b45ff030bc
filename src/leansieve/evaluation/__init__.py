"""Measures a model against Lean's verdicts and against baselines, and calibrates it."""
