"""Spends a budget of Lean time on the attempts that are likeliest to confirm a theorem."""
