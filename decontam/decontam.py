"""Drops labelled rows that look like the recipe's benchmarks."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("decontam")
