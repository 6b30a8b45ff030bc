"""Reads a file as commands, declarations and goals."""
