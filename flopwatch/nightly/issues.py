"""Keeps GitHub's issues equal to the alerts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from ..core.errors import log
from .alerts import Alert
from .github import GitHub, Unanswered

LABEL = "flopwatch"
MARKER = re.compile(r"<!-- flopwatch:(\w+) -->")
CLOSING_WORDS = "**Closed:** it has recovered, was accepted, or is now part of another issue."
PASSES = 3

Issue = dict[str, Any]


def sync_issues(github: GitHub, alerts: Sequence[Alert], may_close: bool = True) -> None:
    """Each pass starts from what GitHub holds, so one whose reply was lost makes no second issue."""
    for _ in range(PASSES - 1):
        with suppress(Unanswered):
            return _sync(github, alerts, may_close)
    return _sync(github, alerts, may_close)


def _sync(github: GitHub, alerts: Sequence[Alert], may_close: bool) -> None:
    # Only those with the right to triage can set a label, so nobody else's marker counts.
    listed = github.every("/issues", labels=LABEL, state="all", direction="asc")
    issues = {found[1]: i for i in listed if "pull_request" not in i and (found := MARKER.match(i["body"] or ""))}
    current = {alert.key for alert in alerts}
    for alert in sorted(alerts, key=lambda alert: alert.since):
        former = (k for k in alert.former_keys if k in issues and k not in current and not _predates(issues[k], alert))
        issue = issues.pop(alert.key if alert.key in issues else next(former, ""), None)
        content = {"title": alert.title, "body": f"<!-- flopwatch:{alert.key} -->\n{alert.body}"}
        if issue is None:
            log.info("Opened %s.", github.send("POST", "/issues", labels=[LABEL], **content)["html_url"])
        elif issue["state"] == "open":
            if any(issue[field].strip() != text.strip() for field, text in content.items()):
                github.send("PATCH", f"/issues/{issue['number']}", **content)
        elif _was_closed_by_us(issue) or _predates(issue, alert):
            github.send("PATCH", f"/issues/{issue['number']}", state="open", state_reason="reopened", **content)
            log.info("Reopened %s.", issue["html_url"])
    for issue in (issue for issue in issues.values() if issue["state"] == "open" and may_close):
        body = issue["body"] if _was_closed_by_us(issue) else f"{issue['body']}\n\n{CLOSING_WORDS}"
        github.send("PATCH", f"/issues/{issue['number']}", state="closed", state_reason="completed", body=body)
        log.info("Closed %s.", issue["html_url"])


def _was_closed_by_us(issue: Issue) -> bool:
    return issue["body"].rstrip().endswith(CLOSING_WORDS)


def _predates(issue: Issue, alert: Alert) -> bool:
    """Whether it was closed before the alert's trouble began. GitHub's times are cut to whole seconds."""
    closed = issue["state"] == "closed" and issue.get("closed_at")
    return bool(closed) and datetime.fromisoformat(issue["closed_at"]).timestamp() + 1 < alert.since
