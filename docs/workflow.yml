# Copy this to .github/workflows/opsheet.yml. The variables OPSHEET_URL and OPSHEET_REV name opsheet's repository and commit.
name: opsheet
on: [push, pull_request]
permissions:
  contents: read
env:
  OPSHEET_URL: ${{ vars.OPSHEET_URL }}
  OPSHEET_REV: ${{ vars.OPSHEET_REV }}
defaults:
  run:
    shell: bash

jobs:
  docs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.opsheet
          key: opsheet-${{ runner.os }}-${{ vars.OPSHEET_REV }}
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
          key: opsheet-${{ runner.os }}-${{ vars.OPSHEET_REV }}
          fail-on-cache-miss: true
      - run: echo ~/.opsheet/bin >> "$GITHUB_PATH"
      - run: opsheet bench --against HEAD^ --markdown | tee -a "$GITHUB_STEP_SUMMARY"
