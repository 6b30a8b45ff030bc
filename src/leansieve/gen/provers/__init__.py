"""Draws attempts from a prover, be it a local model or an endpoint."""
