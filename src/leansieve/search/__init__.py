"""Proof search over Lean's tactic states."""
