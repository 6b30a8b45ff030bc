"""Gets Lean's verdict on every attempt."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("label")
