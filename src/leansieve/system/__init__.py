"""Errors, progress, files and the hub."""
