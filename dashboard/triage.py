"""Accepts, reopens or annotates a finding. Only a click decides, and a draft stays with its finding."""

from dataclasses import dataclass

import streamlit as st

from flopwatch.core.errors import UserError
from flopwatch.core.files import digest_of
from flopwatch.core.text import markdown
from flopwatch.history import History
from flopwatch.history.changes import decide
from flopwatch.history.changes.decisions import Finding
from flopwatch.report.commands import accepting
from flopwatch.report.html import as_html
from flopwatch.report.pages.blocks import Command
from flopwatch.report.views.findings import point_link, state_of
from flopwatch.store.triage import MAX_TEXT_CHARS, Action, is_web_address

from . import data, launch

FIELDS = {"note": "Note", "url": "Link, such as an issue's address"}


@dataclass
class Draft:
    """Streamlit forgets a field that is not on the page, so the session keeps this."""

    name: str
    note: str = ""
    url: str = ""
    is_accepted: bool = False
    error: str = ""
    # What was saved last, which the second click of a double click brings again.
    saved: tuple[str, str] | None = None
    # Fields get new keys after each save, which empties them.
    saves: int = 0

    def key(self, field: str) -> str:
        return f"{field} {self.name} {self.saves}"

    def read_fields(self) -> None:
        self.note, self.url = (st.session_state.get(self.key(field), getattr(self, field)) for field in FIELDS)


def keep_drafts() -> None:
    """For the start of every run, since the one that brought a field's text may have been cut short."""
    for draft in st.session_state.setdefault("drafts", {}).values():
        draft.read_fields()


def show_triage(history: History, finding: Finding) -> None:
    state = state_of(finding)
    can_accept = state in ("open", "not followed")
    if not launch.is_writable():
        if can_accept:
            st.caption("This dashboard is read-only. To accept this, start it with `--writable`, or run:")
            folder = next(iter(launch.given_folders()), None)
            command = Command(accepting(finding.series, finding.at, folder))
            st.html(f'<div class="flopwatch">{as_html([command], str)}</div>')
        return
    name = digest_of(point_link(history, finding.rows[1]), finding.kind)
    draft = st.session_state["drafts"].setdefault(name, Draft(name))
    draft.is_accepted = state == "accepted"
    with st.container(border=True):
        for field, label in FIELDS.items():
            st.session_state.setdefault(draft.key(field), getattr(draft, field))
            st.text_input(label, key=draft.key(field), max_chars=MAX_TEXT_CHARS)
        # Each button keeps its place, so that a second click cannot land on another.
        buttons: list[tuple[str, Action, bool]] = [
            ("Save note", "note", True),
            ("Accept", "accept", can_accept),
            ("Reopen", "reopen", draft.is_accepted),
        ]
        with st.container(horizontal=True):
            for label, action, is_enabled in buttons:
                arguments = (draft, action, history, finding)
                st.button(label, f"{action} {name}", on_click=_clicked, args=arguments, disabled=not is_enabled)
        if draft.error:
            st.error(markdown(draft.error))


def _clicked(draft: Draft, action: Action, history: History, finding: Finding) -> None:
    draft.read_fields()
    typed = draft.note.strip(), draft.url.strip()
    is_done = (
        draft.saved and typed in (draft.saved, ("", ""))
        if action == "note"
        else draft.is_accepted == (action == "accept")
    )
    if is_done:
        return
    try:
        _save(action, history, finding, *typed)
    except (UserError, OSError) as error:
        draft.error = f"Nothing was saved. {error}"
        return
    draft.is_accepted = draft.is_accepted if action == "note" else action == "accept"
    draft.note, draft.url, draft.error, draft.saved, draft.saves = "", "", "", typed, draft.saves + 1


def _save(action: Action, history: History, finding: Finding, note: str, url: str) -> None:
    if url and not is_web_address(url):
        raise UserError(f"{url!r} is not a web address. A link starts with https:// and has no spaces.")
    triage = data.triage()
    if action != "note":
        decide(triage, history, action, finding.series, finding.at, note, [finding])
    elif note or not url:
        triage.add("note", finding.series, finding.at, note)
    if url:
        triage.add("link", finding.series, finding.at, url)
