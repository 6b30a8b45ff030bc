#!/usr/bin/env bash
# Prepares a GPU machine for a recipe: the CUDA stack, vLLM, the base model and the Lean project.
# Usage: bash setup_train.sh [RECIPE]. NO_VLLM=1 skips vLLM, for a prover that runs elsewhere.
set -euo pipefail
recipe=${1:-${RECIPE:-$(dirname "${BASH_SOURCE[0]}")/training/recipes/goedel-v2-8b.toml}}
recipe=$(cd "$(dirname "$recipe")" && pwd)/$(basename "$recipe")
cd "$(dirname "${BASH_SOURCE[0]}")"
python=${PYTHON:-python3}

"$python" scripts/setup_env.py
if [ -n "${NO_VLLM:-}" ] || ! nvidia-smi -L >/dev/null 2>&1; then
  echo "Not installing vLLM: there is no NVIDIA GPU, or NO_VLLM is set." >&2
elif [ -n "${VLLM:-}" ] || [ ! -x .venv-vllm/bin/vllm ]; then
  # vLLM pins its own torch and transformers, so it gets an environment to itself.
  "$python" -m venv .venv-vllm
  .venv-vllm/bin/python -m pip install "${VLLM:-vllm==0.35.0}"
fi
.venv/bin/leansieve prepare --recipe "$recipe"
.venv/bin/leansieve doctor --recipe "$recipe"
echo "Ready: make all RECIPE=$recipe"
