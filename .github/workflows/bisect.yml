name: Bisect
on:
  workflow_dispatch:
    inputs:
      good:
        description: A release, commit or package==version at which the case is fine
        required: true
      bad:
        description: One at which it is not
        required: true
      case:
        description: The case, or a part of its name
        required: true
      target:
        description: The GPU, such as gfx942. By default, the first of FLOPWATCH_TARGETS.
permissions:
  contents: read
jobs:
  targets:
    uses: ./.github/workflows/targets.yml
    with:
      only: ${{ inputs.target }}

  bisect:
    needs: targets
    runs-on: [self-hosted, "${{ fromJSON(needs.targets.outputs.list)[0] }}"]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      # Status 1 means that a culprit was found. Two releases are bisected down to a commit.
      - run: >-
          flopwatch bisect "--good=$GOOD" "--bad=$BAD" -k "$CASE" "--target=$TARGET" --index "$INDEX"
          --triton-repo https://github.com/triton-lang/triton --report "$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
        env:
          GOOD: ${{ inputs.good }}
          BAD: ${{ inputs.bad }}
          CASE: ${{ inputs.case }}
          TARGET: ${{ fromJSON(needs.targets.outputs.list)[0] }}
          INDEX: ${{ secrets.FLOPWATCH_INDEX || vars.FLOPWATCH_INDEX }}
