"""The only writer of a shipped folder."""
