# The tools are those of .venv, which `make lint` builds, so the hooks and CI cannot disagree on a version.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: layers
        name: import layers
        entry: .venv/bin/lint-imports --no-cache
        language: system
        files: ^glmflow/
        pass_filenames: false
