#!/bin/sh
# Usage: install-test-tools.sh VENV
# What the tests need beyond flopwatch. A test whose tool could not be had is skipped, and says so.
set -eu
venv=$1

# AMD's real HIP runtime, to hold the bindings to, linters for the workflows, and what drives a source build.
if command -v micromamba >/dev/null && [ ! -x "$venv/tools/bin/ccache" ]; then
    micromamba create -q -y -p "$PWD/$venv/tools" -c conda-forge \
        hip-runtime-amd=6.3.3 actionlint shellcheck ccache ninja >/dev/null ||
        echo "No HIP runtime, actionlint, shellcheck or ccache."
fi &

"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable '.[dev,dask]' triton==3.9.0

if ! command -v chromium >/dev/null && ! command -v google-chrome >/dev/null; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        (apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium) >/dev/null || echo "No Chromium."
    else
        "$venv/bin/playwright" install chromium || echo "No Chromium."
    fi
fi

wait
