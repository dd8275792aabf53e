#!/bin/sh
# Registers the runner on its first start, then runs it. Its home is a volume, so this happens once.
set -eu
[ -d actions ] || cp -r /opt/runner actions
cd actions
[ -f .runner ] || ./config.sh --unattended --replace --url "$RUNNER_URL" --token "$RUNNER_TOKEN" \
    --name "$FLOPWATCH_MACHINE" --labels "$RUNNER_LABEL"
unset RUNNER_TOKEN
exec ./run.sh
