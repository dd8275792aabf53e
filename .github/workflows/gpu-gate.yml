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
  targets:
    uses: ./.github/workflows/targets.yml

  gpu:
    needs: targets
    if: >-
      github.event_name == 'workflow_dispatch' ||
      (github.event.workflow_run.head_repository.full_name == github.repository &&
      github.event.workflow_run.conclusion != 'cancelled')
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(needs.targets.outputs.list) }}
    runs-on: [self-hosted, "${{ matrix.target }}"]
    permissions:
      contents: read
    steps:
      # A branch's name could move after the approval. The cache is apart from the nightly's.
      - run: |
          [[ "$COMMIT" =~ ^[0-9a-f]{40}$ ]]
          echo "FLOPWATCH_CACHE=$HOME/.cache/flopwatch-gate" >> "$GITHUB_ENV"
        shell: bash
      - uses: actions/checkout@v7
        with:
          ref: ${{ env.COMMIT }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          base: ${{ inputs.base || github.event.workflow_run.pull_requests[0].base.ref || github.event.repository.default_branch }}
          targets: ${{ matrix.target }}
          # Not the one that came with the runner's torch, which is too old for many kernels.
          default-triton: newest
          require-gpu: "true"
          require-check: "true"
          # The folder is inside the artifact, since a download makes none for an artifact that comes alone.
          reports: flopwatch-reports/${{ matrix.target }}
      - run: mkdir -p "$REPORTS" && echo "$STATUS" > "$REPORTS/conclusion"
        if: ${{ !cancelled() }}
        env:
          REPORTS: flopwatch-reports/${{ matrix.target }}
          STATUS: ${{ job.status }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.target }}
          path: flopwatch-reports
      - run: '"$RUNNER_TEMP/flopwatch/bin/flopwatch" cache prune --older-than 14'
        if: ${{ !cancelled() }}
        continue-on-error: true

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
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@v8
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
    needs: [targets, gpu, comment-on-cpu]
    if: ${{ !cancelled() && needs.gpu.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      # A target without a report gets a failed status, so that none is left waiting.
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          merge-multiple: true
          path: ${{ runner.temp }}/reports
      - run: |
          for target in $TARGETS; do
            conclusion=$(grep -sx success "$RUNNER_TEMP/reports/$target/conclusion" || echo failure)
            python ci/comment.py "$COMMIT" "$target" "$conclusion" "$RUNNER_TEMP/reports/$target/gate.md"
          done
        env:
          TARGETS: ${{ needs.targets.outputs.words }}
          GITHUB_TOKEN: ${{ github.token }}
