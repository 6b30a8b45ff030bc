"""Attempts each statement with the tactic battery and the recipe's provers."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("generate")
