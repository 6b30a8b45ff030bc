"""Runs Lean in child processes that are confined, and limited in time and memory."""
