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
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: ./
        with:
          # The emulator checks these two. Without its GPU, sm90 cannot be checked.
          targets: gfx950 gfx942
          require-check: "true"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cpu
          path: flopwatch-reports
