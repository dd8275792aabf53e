name: Nightly
on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      backfill:
        description: Also run the missed ones among this many nights
        type: number
        default: 0
permissions:
  contents: read

jobs:
  build:
    # A source build of Triton is quicker on a larger machine: name one in the variable BUILD_RUNNER.
    runs-on: ${{ vars.BUILD_RUNNER || 'ubuntu-latest' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: flopwatch nightly pull --remote origin --results history
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: flopwatch nightly build --results history --target gfx950 --target gfx942 --backfill "$BACKFILL" --out bundle.zip
        env:
          BACKFILL: ${{ inputs.backfill || 0 }}
      - uses: actions/upload-artifact@v4
        with:
          name: bundle
          path: bundle.zip

  measure:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        target: [gfx950, gfx942]
    runs-on: [self-hosted, "${{ matrix.target }}"]
    timeout-minutes: 720
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@v4
        with:
          name: bundle
      # The runner keeps its results at home until they are published, so a lost upload loses nothing.
      - run: flopwatch nightly pull --remote origin --results ~/flopwatch-results
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: flopwatch cache prune --older-than 14
      # An unfit runner still measures what it can, and fails the job at the end.
      - run: flopwatch doctor
        id: doctor
        continue-on-error: true
      # Status 1 means a wrong or failing case, which is stored, and reported by the last job.
      - run: flopwatch run --bundle bundle.zip --target "$TARGET" --results ~/flopwatch-results || [ $? = 1 ]
      - uses: ./.github/actions/hand-in
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.target }}-measured
      - run: flopwatch nightly bisect --results ~/flopwatch-results
      - uses: ./.github/actions/hand-in
        with:
          name: results-${{ matrix.target }}-bisected
      - run: echo "::error::flopwatch doctor found a fault on this runner. Its step gives the remedy." && exit 1
        if: ${{ steps.doctor.outcome == 'failure' }}

  publish:
    # Not after `measure`: a runner that is down would hold it up for a day.
    needs: build
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    concurrency: publish
    permissions:
      actions: read
      contents: write
      issues: write
    env:
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python ci/wait_for_runners.py
        if: ${{ needs.build.result == 'success' }}
        continue-on-error: true
      - uses: actions/download-artifact@v4
        continue-on-error: true
        with:
          pattern: results-*
          merge-multiple: true
          path: history
      - run: >-
          flopwatch nightly report --remote origin --results history --site site
          --repository "$GITHUB_REPOSITORY" --expect gfx950 --expect gfx942
        env:
          FLOPWATCH_WEBHOOK: ${{ secrets.FLOPWATCH_WEBHOOK }}
      - uses: actions/upload-pages-artifact@v3
        if: ${{ !cancelled() }}
        with:
          path: site

  deploy:
    needs: publish
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      id-token: write
      pages: write
    steps:
      - uses: actions/deploy-pages@v4
