"""The stages from data to a shipped folder, each skipped when nothing that it reads has changed."""
