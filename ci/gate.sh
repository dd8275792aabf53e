#!/bin/bash
# The action's gate. Its inputs come as variables, so that none is read as shell. A failure still leaves its reports.
set -uf
options=("--base=$BASE" "--markdown=$REPORTS/gate.md" "--junit=$REPORTS/gate.xml" ${SUITE:+"--suite=$SUITE"})
for target in ${TARGETS:-}; do options+=("--target=$target"); done
[ "${REQUIRE_GPU:-}" != true ] || options+=(--require-gpu)
[ "${REQUIRE_CHECK:-}" != true ] || options+=(--require-check)
flopwatch gate "${options[@]}"
status=$?
[ ! -f "$REPORTS/gate.md" ] || cat "$REPORTS/gate.md" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
exit $status
