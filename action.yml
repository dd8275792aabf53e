name: flopwatch gate
description: Fails a pull request that makes a Triton or Gluon kernel slower or wrong. Check out with fetch-depth 0.
inputs:
  suite:
    description: A Python file or package with CASES, a benchmark script, or pytest files. By default, what flopwatch.toml names.
    default: ""
  base:
    description: The branch that the change is meant for.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  targets:
    description: Such as "gfx950 gfx942". By default, the GPU present, else gfx950.
    default: ""
  default-triton:
    description: >-
      The Triton for a project that pins none: a release such as 3.9.0, or "newest" of those that flopwatch knows.
      By default, the one that the runner's Python has, else the newest.
    default: ""
  require-gpu:
    description: If "true", a change that could not be timed is inconclusive.
    default: "false"
  require-check:
    description: >-
      If "true", new or changed code that could not be checked is inconclusive.
      Without their GPU, that is all of it for sm90, and every native launcher.
    default: "false"
  reports:
    description: The folder for gate.md and gate.xml.
    default: flopwatch-reports
runs:
  using: composite
  steps:
    - shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        BASE: ${{ inputs.base }}
        TARGETS: ${{ inputs.targets }}
        DEFAULT_TRITON: ${{ inputs.default-triton }}
        REQUIRE_GPU: ${{ inputs.require-gpu }}
        REQUIRE_CHECK: ${{ inputs.require-check }}
        REPORTS: ${{ inputs.reports }}
      run: |
        sh "$GITHUB_ACTION_PATH/ci/install.sh" "$RUNNER_TEMP/flopwatch" --editable "$GITHUB_ACTION_PATH"
        PATH="$RUNNER_TEMP/flopwatch/bin:$PATH" bash "$GITHUB_ACTION_PATH/ci/gate.sh"
