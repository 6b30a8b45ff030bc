"""Attempts: from provers, a tactic battery and mutants."""
