name: Hand in results
description: Uploads what this runner has that the results branch lacks.
inputs:
  name:
    description: The artifact's name.
    required: true
  results:
    description: The results folder.
    default: ~/flopwatch-results
runs:
  using: composite
  steps:
    - shell: bash
      run: flopwatch nightly outbox --remote origin --results "${RESULTS/#\~/$HOME}" --out outbox
      env:
        RESULTS: ${{ inputs.results }}
        GITHUB_TOKEN: ${{ github.token }}
    - uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: outbox
        if-no-files-found: ignore
