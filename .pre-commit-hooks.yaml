# Both always run: a deleted source file changes the matrix too, and pre-commit passes no deleted file to a hook.
- id: opsheet-check
  name: opsheet docs --check
  description: Fails if a generated file differs from what the source gives.
  entry: opsheet docs --check
  language: python
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
- id: opsheet-fix
  name: opsheet docs
  description: Writes the generated files again.
  entry: opsheet docs
  language: python
  minimum_pre_commit_version: 3.2.0
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
