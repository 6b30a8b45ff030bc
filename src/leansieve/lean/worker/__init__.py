"""Builds, starts and talks to our Lean program, whose source is in `program/`."""
