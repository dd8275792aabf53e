# Every pull request, from a fork too: no GPU, no secret and no right to write.
name: Gate
on: pull_request
permissions:
  contents: read
concurrency:
  group: gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  cpu:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          # GitHub gives a fork's pull request no variables, so that is checked for both.
          targets: ${{ vars.FLOPWATCH_TARGETS || 'gfx950 gfx942' }}
          require-check: "true"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: cpu
          path: flopwatch-reports
