"""LoRA-fine-tunes each member into ck/. Also runs under `accelerate launch`."""

from leansieve.cli import run_stage

if __name__ == "__main__":
    run_stage("train")
