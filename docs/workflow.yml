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

  comment:
    if: github.event_name == 'pull_request'
    needs: docs
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge commit, and the base as its first parent.
          fetch-depth: 2
          # The benchmarks run the pull request's code, which needs no token.
          persist-credentials: false
      - uses: actions/cache/restore@v4
        with:
          path: ~/.opsheet
          key: opsheet-${{ runner.os }}-${{ env.OPSHEET_REV }}
      - name: Install opsheet, if the other job couldn't save it
        run: |
          [ -d ~/.opsheet ] || cargo +stable install --locked --git "$OPSHEET_URL" --rev "$OPSHEET_REV" --root ~/.opsheet opsheet
          echo ~/.opsheet/bin >> "$GITHUB_PATH"
      - run: opsheet changes HEAD^ HEAD --title Changes | tee -a "$GITHUB_STEP_SUMMARY" "$RUNNER_TEMP/changes.md"
      - if: ${{ !cancelled() && hashFiles('bench/bench.toml') != '' }}
        run: opsheet bench --against HEAD^ --markdown | tee -a "$GITHUB_STEP_SUMMARY" "$RUNNER_TEMP/bench.md"
      - name: Write or update the comment
        # A pull request from a fork gets no permission to write, and has only the summary.
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          [ -s changes.md ] || echo 'The changes could not be listed. The log of the run says why.' > changes.md
          [ ! -e bench.md ] || [ -s bench.md ] || echo 'The benchmarks gave no result. The log of the run says why.' > bench.md
          touch bench.md
          # A comment holds 65,536 characters, and the summary has the rest.
          { echo '<!-- opsheet-bench -->'; cat bench.md; echo; cat changes.md; } | awk '(size += length + 1) < 65000' > comment.md
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- opsheet-bench -->"))) | .id'
          comment=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$comment" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$comment" --field body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi
