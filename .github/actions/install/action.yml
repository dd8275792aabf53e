name: Install flopwatch
description: Puts this checkout's flopwatch on the PATH. A runner's own torch is kept.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        sh ci/install.sh "$RUNNER_TEMP/flopwatch" --editable .
        echo "$RUNNER_TEMP/flopwatch/bin" >> "$GITHUB_PATH"
