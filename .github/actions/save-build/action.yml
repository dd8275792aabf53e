name: Save what the next build of Triton can use
description: An entry cannot be changed. So ccache gets a new one each night, and LLVM only when Triton moves to another.
inputs:
  restored:
    description: The key of the downloads that prepare-build restored.
    default: ""
runs:
  using: composite
  steps:
    # A build that succeeded leaves a file there that is named after what it downloaded.
    - shell: bash
      id: found
      run: |
        shopt -s nullglob
        for proof in ~/.cache/flopwatch/downloads/*/files/*.pins; do
          echo "downloads=triton-downloads-$RUNNER_ARCH-$(basename "$proof" .pins)" >>"$GITHUB_OUTPUT"
        done
        [ ! -d ~/.cache/flopwatch/ccache ] ||
          echo "ccache=triton-ccache-$RUNNER_ARCH-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT" >>"$GITHUB_OUTPUT"
    - uses: actions/cache/save@v6
      if: ${{ steps.found.outputs.ccache }}
      with:
        path: ~/.cache/flopwatch/ccache
        key: ${{ steps.found.outputs.ccache }}
    - uses: actions/cache/save@v6
      if: ${{ steps.found.outputs.downloads && steps.found.outputs.downloads != inputs.restored }}
      with:
        path: ~/.cache/flopwatch/downloads
        key: ${{ steps.found.outputs.downloads }}
