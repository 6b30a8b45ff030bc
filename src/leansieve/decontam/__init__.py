"""Finds statements that look like a benchmark's."""
