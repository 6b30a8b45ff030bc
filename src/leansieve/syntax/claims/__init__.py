"""Reads the binders and the notation of a claim."""
