"""Carries old proofs over to the Lean and Mathlib in use."""
