# The checks of `make lint`, before each commit. They run from the project's own environment, so
# activate it before you commit. To turn them on: pip install pre-commit && pre-commit install
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff
        entry: ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(src/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: lint-imports
        language: system
        files: ^(src/.*\.py|pyproject\.toml)$
        pass_filenames: false
