name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  OPENBLAS_NUM_THREADS: "1"

jobs:
  test:
    name: ${{ matrix.os }}, ${{ matrix.versions.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        versions:
          - {name: oldest, python: "3.11", resolution: lowest-direct}
          - {name: newest, python: "3.14", resolution: highest}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.versions.python }}
      - run: python -m pip install uv
      - run: uv pip install --system --resolution ${{ matrix.versions.resolution }} --editable ".[dev,bayes]"
      - run: python -m pytest -q --numprocesses auto --dist loadfile

  pinned:
    name: lint and coverage, with the versions of constraints.txt
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make lint
      - run: make docs
      - run: make coverage
