# Reports a pull request's effect on the model in the job summary and in one comment.
name: Metric diff

on: pull_request

permissions: {}

concurrency:
  group: diff-${{ github.ref }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    # Longer than the steps' timeouts together: a job that times out skips its remaining steps.
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # The merge commit, whose first parent is the base.
          persist-credentials: false
      - name: Write the report that replaces earlier results if a step fails
        run: |
          echo "### Goldilex: the comparison did not finish" > diff.md
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - id: machine
        name: Identify the CPU, since results from different CPUs are not comparable
        run: echo "cpu=$(grep -m2 -E '^(model name|flags)' /proc/cpuinfo | sha256sum | cut -c-12)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache@v6
        with:
          path: |
            .dvc/cache
            ~/.cache/goldilex
          key: dvc-${{ steps.machine.outputs.cpu }}-${{ hashFiles('constraints.txt') }}-${{ github.sha }}
          restore-keys: dvc-${{ steps.machine.outputs.cpu }}-${{ hashFiles('constraints.txt') }}-
      - run: make .venv/ready
        timeout-minutes: 15
      - run: .venv/bin/goldilex diff HEAD^1 HEAD --fail-below --output diff.md
        timeout-minutes: 60
      - if: ${{ !cancelled() }}
        run: cat diff.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: diff
          path: diff.md
          overwrite: true

  # The only job with a write token. It installs no library, and never runs for a fork.
  comment:
    needs: diff
    if: >-
      !cancelled()
      && github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: actions/download-artifact@v8
        with:
          name: diff
          path: ${{ runner.temp }}/diff
      # Python imports Goldilex from a project's wheel, or from src/ in Goldilex's own repository.
      - run: PYTHONPATH="$(echo vendor/goldilex-*.whl):src" python -m goldilex comment "$NUMBER" "$RUNNER_TEMP/diff/diff.md"
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          GITHUB_TOKEN: ${{ github.token }}
