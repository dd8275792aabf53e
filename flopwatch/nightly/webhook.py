"""Tells a webhook of each alert that comes or goes. The results folder remembers what was said."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import requests

from ..core.errors import UserError
from ..core.files import MIB
from ..store import disk
from .alerts import Alert
from .github import REQUEST_SECONDS

FOLDER = "alerts"
_OPENED = re.compile(r"(\w+)(?:\.(\d{1,9}))?\.opened")


class _Spell(NamedTuple):
    """One time for which an alert was open."""

    key: str
    number: int

    def path(self, results: Path, event: str) -> Path:
        return results / FOLDER / f"{self.key}{f'.{self.number}' * (self.number > 1)}.{event}"


def post_news(url: str, alerts: Sequence[Alert], results: Path, may_close: bool = True) -> None:
    """A post that fails is made on the next run."""
    names = (_OPENED.fullmatch(path.name) for path in results.glob(f"{FOLDER}/*.opened"))
    last = {spell.key: spell for spell in sorted(_Spell(name[1], int(name[2] or 1)) for name in names if name)}
    still_open = {key: spell for key, spell in last.items() if not spell.path(results, "closed").exists()}
    current = {alert.key for alert in alerts}

    def note(spell: _Spell, event: str, title: str, is_news: bool) -> None:
        if is_news:
            _post(url, event, title, spell.path(results, event).name)
        disk.write_once(spell.path(results, event), results, title.encode())

    for alert in sorted(alerts, key=lambda alert: alert.since):
        renamed = [still_open.pop(key) for key in alert.former_keys if key in still_open and key not in current]
        if not still_open.pop(alert.key, None):
            number = last[alert.key].number + 1 if alert.key in last else 1
            note(_Spell(alert.key, number), "opened", alert.title, is_news=not renamed)
        for spell in renamed:
            note(spell, "closed", alert.title, is_news=False)
    for spell in still_open.values() if may_close else ():
        title = disk.read(spell.path(results, "opened"), results, MIB).decode(errors="replace")
        note(spell, "closed", title, is_news=True)


def _post(url: str, event: str, title: str, name: str) -> None:
    """A kill may fall between a post and its note. The post is then made again, with the same id."""
    payload = {"event": event, "title": title, "text": _for_chat(f"flopwatch {event}: {title}"), "id": name}
    try:
        requests.post(url, json=payload, headers={"Idempotency-Key": name}, timeout=REQUEST_SECONDS).raise_for_status()
    except requests.RequestException as error:
        # The address is a secret, and the error's own text holds it.
        status = error.response.status_code if error.response is not None else type(error).__name__
        raise UserError(f"The webhook did not take the post ({status}). Check FLOPWATCH_WEBHOOK.") from None


def _for_chat(text: str) -> str:
    """Slack and its kin read these three as markup, and @ as a mention."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\N{WORD JOINER}")
