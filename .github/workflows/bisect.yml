name: Bisect
on:
  workflow_dispatch:
    inputs:
      good:
        description: A release or commit at which the case is fine
        required: true
      bad:
        description: One at which it is not
        required: true
      case:
        description: The case, or a part of its name
        required: true
      target:
        type: choice
        description: The GPU
        options: [gfx950, gfx942]
permissions:
  contents: read
jobs:
  bisect:
    runs-on: [self-hosted, "${{ inputs.target }}"]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      # Status 1 means that a culprit was found. Two releases are bisected down to a commit.
      - run: >-
          flopwatch bisect "--good=$GOOD" "--bad=$BAD" -k "$CASE" "--target=$TARGET"
          --triton-repo https://github.com/triton-lang/triton --report "$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
        env:
          GOOD: ${{ inputs.good }}
          BAD: ${{ inputs.bad }}
          CASE: ${{ inputs.case }}
          TARGET: ${{ inputs.target }}
