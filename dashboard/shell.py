"""What every page has: the navigation, the filters, and word of anything that could not be read."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from flopwatch.core.errors import UserError
from flopwatch.core.text import counted, markdown
from flopwatch.history.foreign import KNOWN_FORMATS
from flopwatch.report.views.catalogue import FACETS, Scope

from . import data, widgets
from .views import code_health, compare, history, ladder, leaderboard, overview, runners

# By their addresses, which are part of the public interface.
PAGES: dict[str, tuple[str, Callable[[Scope], None]]] = {
    "overview": ("Overview", overview.show),
    "history": ("History", history.show),
    "ladder": ("Ladder", ladder.show),
    "leaderboard": ("Leaderboard", leaderboard.show),
    "compare": ("Compare", compare.show),
    "code-health": ("Code health", code_health.show),
    "runners": ("Runners", runners.show),
}
NAMED_FILES = 20


def show() -> None:
    st.set_page_config(page_title="flopwatch", layout="wide")
    pages = {
        address: st.Page(partial(_page, title, view), title=title, url_path=address, default=address == "overview")
        for address, (title, view) in PAGES.items()
    }
    st.session_state["pages"] = pages
    st.navigation(list(pages.values())).run()


def _page(title: str, view: Callable[[Scope], None]) -> None:
    st.title(title)
    try:
        scope = data.current_scope()
        _name_damaged_files(scope.history.damaged, is_all=scope.series.empty)
        if scope.series.empty and scope.history.damaged:
            return
        if scope.series.empty:
            st.info(f"There are no results in {markdown(', '.join(map(str, data.folders())))} yet. To store some, run:")
            st.code("flopwatch run", "sh")
            st.caption(KNOWN_FORMATS)
        elif (scope := _filtered(scope)).shown.any():
            view(scope)
        else:
            st.info("No result passes the filters in the sidebar. Clear one.")
    except (UserError, OSError) as error:
        st.error(markdown(str(error)))


def _name_damaged_files(problems: list[str], is_all: bool) -> None:
    if problems:
        named = "\n".join(f"- {markdown(problem)}" for problem in problems[:NAMED_FILES])
        rest = "There are no other results, so nothing is shown." if is_all else "The rest is shown."
        (st.error if is_all else st.warning)(f"{counted(len(problems), 'file')} could not be read. {rest}\n\n{named}")


def _filtered(scope: Scope) -> Scope:
    with st.sidebar:
        options = {name: sorted(set(scope.series[name]) - {""}) for name in FACETS}
        facets = {
            name: widgets.choices(name.title(), name, values) if values else [] for name, values in options.items()
        }
        since, until = widgets.day("From", "since"), widgets.day("To", "until")
    if any(machine.stand_in for machine in scope.history.machines.values()):
        st.warning("Some of these results come from a stand-in for a GPU. Its times are simulated.")
    return scope.narrowed(facets, since, until)
