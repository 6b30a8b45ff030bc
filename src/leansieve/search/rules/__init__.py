"""The policy that needs no model, with its rules for core Lean and for Mathlib."""
