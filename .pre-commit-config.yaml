# For contributors who use pre-commit. The others run `cargo xtask hook install`.
repos:
  - repo: local
    hooks:
      - id: docs
        name: cargo xtask docs --check
        entry: cargo xtask docs --check
        language: system
        stages: [pre-commit]
        always_run: true
        pass_filenames: false
