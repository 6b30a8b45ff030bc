"""Follows a proof about numbers without Lean, by imitating Mathlib's commonest tactics.

It guesses: its findings are inputs to the lexicon, which learns how far each kind can be trusted.
Shipped lexicons were fitted to its findings, so change it only where it is wrong.
"""
