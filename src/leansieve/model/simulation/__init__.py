"""Follows a proof about numbers without Lean, by imitating Mathlib's commonest tactics.

It guesses: its findings are inputs to the lexicon, which learns how far each kind can be trusted.
Shipped lexicons rest on all of it, so a change needs a new lexicon format.
"""
