# Runs from the default branch, so a pull request cannot change it. A commit of this repository is timed by itself.
# One from a fork is timed only when a maintainer starts this workflow with its full hash, which approves that commit.
name: GPU gate
on:
  workflow_run:
    workflows: [Gate]
    types: [completed]
  workflow_dispatch:
    inputs:
      commit:
        description: The full hash of the commit that you have read and approve
        required: true
      base:
        description: The branch that it is meant for
        default: main
permissions: {}
env:
  COMMIT: ${{ inputs.commit || github.event.workflow_run.head_sha }}

jobs:
  gpu:
    if: >-
      github.event_name == 'workflow_dispatch' ||
      (github.event.workflow_run.head_repository.full_name == github.repository &&
      github.event.workflow_run.conclusion != 'cancelled')
    strategy:
      fail-fast: false
      matrix:
        target: [gfx950, gfx942]
    runs-on: [self-hosted, "${{ matrix.target }}"]
    permissions:
      contents: read
    steps:
      # A branch's name could move after the approval. The cache is apart from the nightly's.
      - run: |
          [[ "$COMMIT" =~ ^[0-9a-f]{40}$ ]]
          echo "FLOPWATCH_CACHE=$HOME/.cache/flopwatch-gate" >> "$GITHUB_ENV"
        shell: bash
      - uses: actions/checkout@v5
        with:
          ref: ${{ env.COMMIT }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          base: ${{ inputs.base || github.event.workflow_run.pull_requests[0].base.ref || github.event.repository.default_branch }}
          targets: ${{ matrix.target }}
          require-gpu: "true"
          require-check: "true"
      - run: mkdir -p flopwatch-reports && echo "$STATUS" > flopwatch-reports/conclusion
        if: ${{ !cancelled() }}
        env:
          STATUS: ${{ job.status }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.target }}
          path: flopwatch-reports

  # These two may write, so they run the default branch's code alone, and read reports as text.
  comment-on-cpu:
    if: github.event_name == 'workflow_run' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@v4
        continue-on-error: true
        with:
          name: cpu
          path: ${{ runner.temp }}/reports
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: python ci/comment.py "$COMMIT" cpu "$CONCLUSION" "$RUNNER_TEMP/reports/gate.md"
        env:
          CONCLUSION: ${{ github.event.workflow_run.conclusion }}
          GITHUB_TOKEN: ${{ github.token }}

  comment-on-gpu:
    needs: [gpu, comment-on-cpu]
    if: ${{ !cancelled() && needs.gpu.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/reports
      - run: |
          for target in gfx950 gfx942; do
            conclusion=$(grep -sx success "$RUNNER_TEMP/reports/$target/conclusion" || echo failure)
            python ci/comment.py "$COMMIT" "$target" "$conclusion" "$RUNNER_TEMP/reports/$target/gate.md"
          done
        env:
          GITHUB_TOKEN: ${{ github.token }}
