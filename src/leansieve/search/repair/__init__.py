"""Mends attempts that nearly work."""
