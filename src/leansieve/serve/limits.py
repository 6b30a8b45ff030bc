"""What the server refuses. Each limit is above what provers produce."""

MAX_BODY_BYTES = 16 * 2**20
MAX_TEXT_CHARACTERS = 400_000
MAX_BATCH_ITEMS = 256
DEFAULT_QUEUE_DEPTH = 1024
"""Texts accepted and not yet answered."""
BODY_SECONDS = 60
KEY_VARIABLE = "LEANSIEVE_API_KEY"
