# These use the project's own environment, so that they agree with `make lint` to the version.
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
      - id: djangofmt
        name: template format
        entry: .venv/bin/djangofmt
        language: system
        files: ^templates/
      - id: lint
        name: types, imports and migrations
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
