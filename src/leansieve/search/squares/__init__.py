"""Proves polynomial inequalities by sums of squares, which are found outside Lean."""
