# Copy this to .github/workflows/opsheet.yml.
name: opsheet
on: [push, pull_request]
permissions:
  contents: read
env:
  # Fill in opsheet's repository and commit. They are written here, since a pull request from a fork gets no variables.
  OPSHEET_URL: URL
  OPSHEET_REV: COMMIT
defaults:
  run:
    shell: bash

jobs:
  docs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The history tells a dataset that was removed from one that git never had.
          fetch-depth: 0
          filter: blob:none
      - uses: actions/cache@v4
        with:
          path: ~/.opsheet
          key: opsheet-${{ runner.os }}-${{ env.OPSHEET_REV }}
      - name: Install opsheet
        run: |
          [ -d ~/.opsheet ] || cargo +stable install --locked --git "$OPSHEET_URL" --rev "$OPSHEET_REV" --root ~/.opsheet opsheet
          echo ~/.opsheet/bin >> "$GITHUB_PATH"
      - run: opsheet docs --check

  # Remove this job if the project has no bench/bench.toml.
  bench:
    if: github.event_name == 'pull_request'
    needs: docs
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge commit, and the base as its first parent.
          fetch-depth: 2
      - uses: actions/cache/restore@v4
        with:
          path: ~/.opsheet
          key: opsheet-${{ runner.os }}-${{ env.OPSHEET_REV }}
      - name: Install opsheet, if the other job couldn't save it
        run: |
          [ -d ~/.opsheet ] || cargo +stable install --locked --git "$OPSHEET_URL" --rev "$OPSHEET_REV" --root ~/.opsheet opsheet
          echo ~/.opsheet/bin >> "$GITHUB_PATH"
      - run: opsheet bench --against HEAD^ --markdown | tee -a "$GITHUB_STEP_SUMMARY"
