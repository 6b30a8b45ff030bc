"""Shares checks among many back ends, and stores their verdicts."""
