"""Reads the recipe's sources and benchmarks into data/."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("download")
