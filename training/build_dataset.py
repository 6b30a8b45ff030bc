"""Drops duplicates and splits the rows by group."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("dataset")
