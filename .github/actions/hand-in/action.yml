name: Hand in results
description: Uploads what this runner has that the results branch lacks.
inputs:
  name:
    description: The artifact's name.
    required: true
runs:
  using: composite
  steps:
    - shell: bash
      run: flopwatch nightly outbox --remote origin --results ~/flopwatch-results --out outbox
      env:
        GITHUB_TOKEN: ${{ github.token }}
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: outbox
        if-no-files-found: ignore
