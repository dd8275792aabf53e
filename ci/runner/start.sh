#!/bin/sh
# Brings the runner up to date, registers it on its first start, then runs it. Its home is a volume.
# GitHub refuses a runner 30 days after a later release. That ends it, and the unit's restart comes here.
set -eu
here=$(dirname "$0")

is_newer() {
    ! printf '%s\n' "$1" "$(actions/bin/Runner.Listener --version 2>/dev/null || echo 0)" | sort -V -C
}

# The registration and the jobs' folders stay. bin comes last, so a copy that was cut short counts as none.
replace_with() {
    rm -rf unpacked
    mkdir -p unpacked actions
    tar xzf "$1" -C unpacked
    rm -rf actions/bin* actions/externals*
    find unpacked -mindepth 1 -maxdepth 1 ! -name bin -exec mv -f -t actions {} +
    mv unpacked/bin actions
    rmdir unpacked
}

if is_newer "$(cat "$here/runner.version")"; then
    replace_with "$here/runner.tar.gz"
fi
if ! newest=$("$here/release.sh"); then
    echo "Cannot ask github.com for the newest runner, so this one starts as it is." >&2
elif is_newer "$newest" && "$here/release.sh" "$newest" >runner.tar.gz; then
    replace_with runner.tar.gz
fi
rm -f runner.tar.gz

cd actions
[ -f .runner ] || ./config.sh --unattended --replace --url "$RUNNER_URL" --token "$RUNNER_TOKEN" \
    --name "$FLOPWATCH_MACHINE" --labels "$RUNNER_LABEL"
unset RUNNER_TOKEN
exec ./run.sh
