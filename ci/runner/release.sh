#!/bin/sh
# Usage: release.sh [VERSION]
# Prints that release of GitHub's runner as an archive, or without a version the number of the newest.
set -eu
releases=https://github.com/actions/runner/releases
if [ $# = 1 ]; then
    exec curl -fsSL --max-time 1800 "$releases/download/v$1/actions-runner-linux-x64-$1.tar.gz"
fi
# The page leads on to the newest's tag. The API would count against a limit that a whole site shares.
curl -fsS --retry 3 --max-time 60 -o /dev/null -w '%{redirect_url}' "$releases/latest" | grep -Eo '[0-9]+\.[0-9]+\.[0-9]+$'
