# Tells the other workflows which GPUs this repository has runners for. A job for any other would queue for a day.
name: Targets
on:
  workflow_call:
    inputs:
      only:
        description: The one of them that is wanted, if not all
        type: string
        default: ""
    outputs:
      words:
        description: With spaces between them
        value: ${{ jobs.read.outputs.words }}
      list:
        description: As JSON
        value: ${{ jobs.read.outputs.list }}
permissions: {}
jobs:
  read:
    runs-on: ubuntu-latest
    outputs:
      words: ${{ steps.read.outputs.words }}
      list: ${{ steps.read.outputs.list }}
    steps:
      - id: read
        env:
          TARGETS: ${{ vars.FLOPWATCH_TARGETS || 'gfx950 gfx942' }}
          ONLY: ${{ inputs.only }}
        run: |
          read -rd '' -a targets <<<"$TARGETS" || true
          words=${targets[*]}
          if ! [[ $words =~ ^(gfx950|gfx942|gfx950\ gfx942|gfx942\ gfx950)$ ]]; then
            echo "::error::Set the repository variable FLOPWATCH_TARGETS to gfx950, gfx942, or both with a space between."
            exit 1
          fi
          if [[ $ONLY && " $words " != *" $ONLY "* ]]; then
            echo "::error::There are runners only for $words. Name one of those, or change FLOPWATCH_TARGETS."
            exit 1
          fi
          words=${ONLY:-$words}
          printf '%s\n' "words=$words" "list=[\"${words// /\",\"}\"]" >>"$GITHUB_OUTPUT"
