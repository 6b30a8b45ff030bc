# Only Linux has been run, and not through this workflow.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make test PYTHON=python

  other-leans:
    strategy:
      fail-fast: false
      matrix:
        lean: [v4.9.0, v4.15.0, v4.26.0, stable]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: curl -sSfL https://elan.lean-lang.org/elan-init.sh | sh -s -- -y --default-toolchain leanprover/lean4:${{ matrix.lean }}
      - run: make setup-dev
      - run: LEANSIEVE_LEAN=~/.elan/bin/lean LEANSIEVE_TEST_TIERS=1 .venv/bin/pytest -m slow tests/lean/test_tiers.py -k "not core"
