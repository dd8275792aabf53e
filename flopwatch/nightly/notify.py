"""Keeps GitHub's issues equal to the alerts, and tells a webhook of each alert that comes or goes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests

from ..core.errors import UserError, log
from ..core.files import MIB
from ..store import disk
from .alerts import Alert
from .github import REQUEST_SECONDS, GitHub, Unanswered

LABEL = "flopwatch"
MARKER = re.compile(r"<!-- flopwatch:(\w+) -->")
PASSES = 3


def sync_issues(github: GitHub, alerts: Sequence[Alert]) -> None:
    """Each pass starts from what GitHub holds, so one whose reply was lost makes no second issue."""
    for _ in range(PASSES - 1):
        with suppress(Unanswered):
            return _sync(github, alerts)
    return _sync(github, alerts)


def _sync(github: GitHub, alerts: Sequence[Alert]) -> None:
    # Only those with the right to triage can set a label, so nobody else's marker counts.
    listed = github.every("/issues", labels=LABEL, state="all", direction="asc")
    issues = {found[1]: i for i in listed if "pull_request" not in i and (found := MARKER.match(i["body"] or ""))}
    current = {alert.key for alert in alerts}
    for alert in alerts:
        keys = (key for key in (alert.key, *(set(alert.former_keys) - current)) if key in issues)
        issue = issues.pop(next(keys, ""), None)
        content = {"title": alert.title, "body": f"<!-- flopwatch:{alert.key} -->\n{alert.body}"}
        if issue is None:
            log.info("Opened %s.", github.send("POST", "/issues", labels=[LABEL], **content)["html_url"])
        elif issue["state"] == "open" and any(issue[field].strip() != text.strip() for field, text in content.items()):
            github.send("PATCH", f"/issues/{issue['number']}", **content)
    for issue in (issue for issue in issues.values() if issue["state"] == "open"):
        body = f"{issue['body']}\n\n**Closed:** it has recovered, was accepted, or is now part of another issue."
        github.send("PATCH", f"/issues/{issue['number']}", state="closed", state_reason="completed", body=body)
        log.info("Closed %s.", issue["html_url"])


def post_news(url: str, alerts: Sequence[Alert], results: Path) -> None:
    """The results folder remembers what was said. A post that fails is made on the next run."""
    folder = results / "alerts"
    news = {folder / f"{alert.key}.opened": ("opened", alert.title) for alert in alerts}
    current = {key for alert in alerts for key in (alert.key, *alert.former_keys)}
    for opened in (path for path in folder.glob("*.opened") if path.stem not in current):
        news[opened.with_suffix(".closed")] = "closed", disk.read(opened, results, MIB).decode(errors="replace")
    for path, (event, title) in news.items():
        if not path.exists():
            _post(url, {"event": event, "title": title, "text": _for_chat(f"flopwatch {event}: {title}")})
            disk.write_once(path, results, title.encode())


def _for_chat(text: str) -> str:
    """Slack and its kin read these three as markup, and @ as a mention."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\N{WORD JOINER}")


def _post(url: str, payload: dict[str, Any]) -> None:
    try:
        requests.post(url, json=payload, timeout=REQUEST_SECONDS).raise_for_status()
    except requests.RequestException as error:
        # The address is a secret, and the error's own text holds it.
        status = error.response.status_code if error.response is not None else type(error).__name__
        raise UserError(f"The webhook did not take the post ({status}). Check FLOPWATCH_WEBHOOK.") from None
