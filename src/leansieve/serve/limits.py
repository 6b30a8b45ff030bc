"""What the server refuses. Each limit is above what provers produce."""

MAX_TEXT_CHARACTERS = 400_000
MAX_BATCH_ITEMS = 256
DEFAULT_QUEUE_DEPTH = 1024
"""Texts accepted and not yet answered."""
KEY_VARIABLE = "LEANSIEVE_API_KEY"
