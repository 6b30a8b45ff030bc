"""Calibrates the checkpoint and prints its test metrics beside the baselines'."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("evaluate")
