"""Corpora and result files, as records."""
