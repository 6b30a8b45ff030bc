RECIPE ?= training/recipes/default.toml
WORKDIR ?= .
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
RUN := --recipe "$(RECIPE)" --workdir "$(WORKDIR)" $(if $(PROJECT),--project "$(PROJECT)")
# For several GPUs: make train LAUNCH=".venv/bin/accelerate launch --num_processes 8"
LAUNCH ?= $(BIN)/python
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup

# .venv is installed without bytecode. Unless it is kept, every process compiles torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all setup setup-dev data label train ship lint test test-quick test-slow
.NOTPARALLEL:

all: data label train ship

setup:
	@$(PYTHON) scripts/setup_env.py

setup-dev:
	@$(PYTHON) scripts/setup_env.py dev ray

data: setup
	@$(BIN)/python gen/download_data.py $(RUN)
	@$(BIN)/python gen/gen.py $(RUN)
	@$(BIN)/python gen/make_mutants.py $(RUN)

label: setup
	@$(BIN)/python gen/label.py $(RUN)

train: setup
	@$(BIN)/python decontam/decontam.py $(RUN)
	@$(BIN)/python training/build_dataset.py $(RUN)
	@$(LAUNCH) training/train.py $(RUN)
	@$(BIN)/python training/evaluate.py $(RUN)

# PUSH=owner/name also uploads ship/ to a private hub repository.
ship: setup
	@$(BIN)/python training/ship.py $(RUN) $(if $(PUSH),--push "$(PUSH)")

lint: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST)

test-quick: setup-dev
	$(PYTEST) -m "not heavy and not slow"

test-slow: setup-dev
	$(PYTEST) -m slow
