"""Predictions for rows, from a shipped folder or a server."""
