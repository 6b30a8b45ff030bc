"""Finds or installs a Lean, and tells which libraries it has."""
