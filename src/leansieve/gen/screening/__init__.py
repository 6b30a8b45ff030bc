"""Tells which statements are broken, false, vacuous, trivial or duplicates, before a prover sees them."""
