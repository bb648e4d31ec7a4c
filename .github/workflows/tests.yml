name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      # Two test processes share the cores, so an idle thread must not spin.
      OMP_WAIT_POLICY: passive
      # The tests write their inputs in Python's default encoding.
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Keep the models between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ runner.os }}-${{ hashFiles('constraints.txt') }}
      - run: python -m pip install --no-cache-dir --constraint constraints.txt --editable ".[dev]"
      - run: polyseme doctor
      - run: python -m pytest --numprocesses 2 --dist loadfile
