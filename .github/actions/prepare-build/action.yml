name: Prepare to build Triton
description: For a hosted runner alone. Makes room, installs the tools, and restores what save-build kept last night.
outputs:
  downloads:
    description: The key of the downloads that were restored.
    value: ${{ steps.downloads.outputs.cache-matched-key }}
runs:
  using: composite
  steps:
    # GitHub promises 14 GB, which a build comes close to. These two SDKs are among the largest things on its image.
    - shell: bash
      run: |
        sudo rm -rf /usr/local/lib/android /usr/share/dotnet
        sudo apt-get update -qq
        sudo apt-get install -y -qq --no-install-recommends ccache clang lld python3-dev zlib1g-dev
    # No entry has these keys. Each is the start of those that save-build writes, and the newest of them is taken.
    - uses: actions/cache/restore@v6
      with:
        path: ~/.cache/flopwatch/ccache
        key: triton-ccache-${{ runner.arch }}-
        restore-keys: triton-ccache-${{ runner.arch }}-
    - uses: actions/cache/restore@v6
      id: downloads
      with:
        path: ~/.cache/flopwatch/downloads
        key: triton-downloads-${{ runner.arch }}-
        restore-keys: triton-downloads-${{ runner.arch }}-
