"""Reads a proof as a tree of tactic blocks."""
