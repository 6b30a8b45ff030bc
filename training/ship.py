"""Merges the adapters and writes a self-contained ship/."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("ship")
