"""The HTTP server. Copied into every shipped folder, so it imports `model` and nothing else."""
