"""Makes near misses and harmless rewrites of the proofs."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("mutate")
