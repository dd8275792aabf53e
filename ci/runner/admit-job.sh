#!/bin/sh
# Runs before every job. A pull request can rewrite its workflow to name any runner, so this one takes only jobs
# whose workflow comes from the default branch.
case "${GITHUB_EVENT_NAME:-}:${GITHUB_WORKFLOW_REF#*@}" in
"schedule:refs/heads/${DEFAULT_BRANCH:=main}" | "workflow_dispatch:refs/heads/$DEFAULT_BRANCH" | "workflow_run:refs/heads/$DEFAULT_BRANCH")
    exit 0
    ;;
esac
echo "This GPU runner takes only workflows of the default branch." >&2
# A failed hook would still let steps with `if: always()` run, so the job's worker, which started this, is ended.
[ "$(cat "/proc/$PPID/comm")" != Runner.Worker ] || kill -9 "$PPID"
exit 1
