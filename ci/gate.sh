#!/bin/bash
# The action's gate. Its inputs come as variables, so that none is read as shell. A failure still leaves its reports.
set -uf
# Installed, and not given as --triton, which would overrule a project's pin and hide a change of it.
if [ "${DEFAULT_TRITON:-}" = newest ]; then
    DEFAULT_TRITON=$(python -P -c 'from flopwatch.tritons import RELEASES; print(RELEASES[-1])') || exit 2
fi
if [ -n "${DEFAULT_TRITON:-}" ] && ! python -P -m pip install --quiet --no-deps "triton===$DEFAULT_TRITON"; then
    echo "Cannot install the default-triton. Give a release such as 3.9.0, or newest, and check the network." >&2
    exit 2
fi
options=("--base=$BASE" "--markdown=$REPORTS/gate.md" "--junit=$REPORTS/gate.xml" ${SUITE:+"--suite=$SUITE"})
for target in ${TARGETS:-}; do options+=("--target=$target"); done
[ "${REQUIRE_GPU:-}" != true ] || options+=(--require-gpu)
[ "${REQUIRE_CHECK:-}" != true ] || options+=(--require-check)
flopwatch gate "${options[@]}"
status=$?
[ ! -f "$REPORTS/gate.md" ] || cat "$REPORTS/gate.md" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
exit $status
