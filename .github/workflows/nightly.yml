# A step that fails makes its job fail, but never skips the rest of the night: hence `!cancelled()` throughout.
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
  targets:
    uses: ./.github/workflows/targets.yml

  build:
    needs: targets
    # A source build of Triton is quicker on a larger machine: name one in the variable BUILD_RUNNER.
    runs-on: ${{ vars.BUILD_RUNNER || 'ubuntu-latest' }}
    outputs:
      bundle: ${{ steps.bundle.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      # A runner of your own keeps its cache, and its tools are yours to install.
      - uses: ./.github/actions/prepare-build
        id: prepared
        if: ${{ !cancelled() && runner.environment == 'github-hosted' && !vars.FLOPWATCH_FOLLOW }}
      - run: flopwatch cache prune --older-than 14
        if: ${{ !cancelled() }}
      - run: flopwatch nightly pull --remote origin --results history
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: |
          options=(--follow "$FOLLOW" --index "$INDEX" --backfill "$BACKFILL")
          for target in $TARGETS; do options+=(--target "$target"); done
          flopwatch nightly build --results history "${options[@]}" --out bundle.zip
        if: ${{ !cancelled() }}
        # A hosted job ends at 360, and what was compiled by then has to be saved.
        timeout-minutes: 330
        env:
          TARGETS: ${{ needs.targets.outputs.words }}
          FOLLOW: ${{ vars.FLOPWATCH_FOLLOW }}
          INDEX: ${{ secrets.FLOPWATCH_INDEX || vars.FLOPWATCH_INDEX }}
          BACKFILL: ${{ inputs.backfill || 0 }}
      - uses: actions/upload-artifact@v7
        id: bundle
        if: ${{ !cancelled() }}
        with:
          name: bundle
          path: bundle.zip
          if-no-files-found: ignore
          retention-days: 7
      # It holds the note of what did not build.
      - uses: ./.github/actions/hand-in
        if: ${{ !cancelled() }}
        with:
          name: results-built
          results: history
      - uses: ./.github/actions/save-build
        if: ${{ !cancelled() && steps.prepared.outcome != 'skipped' }}
        with:
          restored: ${{ steps.prepared.outputs.downloads }}

  # Even without a bundle, a runner may have results to hand in and losses to bisect.
  measure:
    needs: [targets, build]
    if: ${{ !cancelled() && needs.targets.result == 'success' }}
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(needs.targets.outputs.list) }}
    runs-on: [self-hosted, "${{ matrix.target }}"]
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@v8
        if: ${{ !cancelled() && needs.build.outputs.bundle }}
        with:
          name: bundle
      # The runner keeps its results at home until they are published, so a lost upload loses nothing.
      - run: flopwatch nightly pull --remote origin --results ~/flopwatch-results
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: flopwatch cache prune --older-than 14
        if: ${{ !cancelled() }}
      - run: flopwatch doctor
        if: ${{ !cancelled() }}
      # Status 1 means a wrong or failing case, which is stored, and reported by the last job.
      - run: flopwatch run --bundle bundle.zip --target "$TARGET" --results ~/flopwatch-results || [ $? = 1 ]
        if: ${{ !cancelled() && needs.build.outputs.bundle }}
        timeout-minutes: 270
        env:
          TARGET: ${{ matrix.target }}
      - uses: ./.github/actions/hand-in
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.target }}-measured
      - run: flopwatch nightly bisect --results ~/flopwatch-results --follow "$FOLLOW" --index "$INDEX"
        if: ${{ !cancelled() }}
        timeout-minutes: 420
        env:
          FOLLOW: ${{ vars.FLOPWATCH_FOLLOW }}
          INDEX: ${{ secrets.FLOPWATCH_INDEX || vars.FLOPWATCH_INDEX }}
      - uses: ./.github/actions/hand-in
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.target }}-bisected

  publish:
    # Not after `measure`: a runner that is down would hold it up for a day.
    needs: [targets, build]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    concurrency: publish
    permissions:
      actions: read
      contents: write
      issues: write
    outputs:
      site: ${{ steps.site.outputs.artifact_id }}
    env:
      GITHUB_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python ci/wait_for_runners.py
        if: ${{ !cancelled() && needs.targets.result == 'success' }}
      - uses: actions/download-artifact@v8
        if: ${{ !cancelled() }}
        with:
          pattern: results-*
          merge-multiple: true
          path: history
      # Status 1 means that an alert is open, and 2 that one of its steps failed.
      - run: |
          options=(--repository "$GITHUB_REPOSITORY")
          for target in $TARGETS; do options+=(--expect "$target"); done
          flopwatch nightly report --remote origin --results history --site site "${options[@]}"
        if: ${{ !cancelled() }}
        env:
          TARGETS: ${{ needs.targets.outputs.words }}
          FLOPWATCH_WEBHOOK: ${{ secrets.FLOPWATCH_WEBHOOK }}
      - uses: actions/upload-pages-artifact@v5
        id: site
        if: ${{ !cancelled() }}
        with:
          path: site
      # Or it would first show on the night of the first alert.
      - run: echo "::warning::Issues are off, as they are in a new fork, so no alert can be filed. Turn them on in the settings."
        if: ${{ !cancelled() && toJSON(github.event.repository.has_issues) == 'false' }}

  deploy:
    needs: publish
    if: ${{ !cancelled() && needs.publish.outputs.site }}
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      id-token: write
      pages: write
    steps:
      - uses: actions/deploy-pages@v5
