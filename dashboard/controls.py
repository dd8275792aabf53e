"""The filters in the sidebar, and a page's own controls. All show what the address says."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import streamlit as st

from flopwatch.report.pages.visit import Control, Visit
from flopwatch.report.views.catalogue import FACETS, Scope

from .address import ask_for

FIRST_DAY, LAST_DAY = date(1970, 1, 1), date(2200, 1, 1)
CHARACTER_PIXELS, MARGIN_PIXELS, NARROWEST, WIDEST = 7, 56, 150, 520
LINE_PIXELS, GAP_PIXELS, LEAST_SHARE = 980, 16, 0.8


def filtered(scope: Scope, visit: Visit) -> Scope:
    with st.sidebar:
        st.markdown("**Filters**")
        facets = {name: _facet(visit, name, set(scope.series[name]) - {""}) for name in FACETS}
        since, until = _day(visit, "From", "since"), _day(visit, "To", "until")
    return scope.narrowed(facets, since, until)


def show_controls(controls: Sequence[Control]) -> None:
    if not (shown := [control for control in controls if list(control.options) != [""]]):
        return
    labels = [{option: control.show(option) for option in control.options} for control in shown]
    with st.container(horizontal=True):
        for place, (control, width) in enumerate(zip(shown, _widths(shown, labels), strict=True)):
            key = f"control {control.name}"
            st.session_state[key] = control.value
            st.selectbox(
                control.label,
                control.options,
                format_func=labels[place].__getitem__,
                key=key,
                on_change=_chosen,
                args=(key, control, shown[:place]),
                width=width,
            )


def _widths(controls: Sequence[Control], labels: Sequence[dict[str, str]]) -> list[int]:
    """As wide as the longest option. Controls that nearly fit on one line of a laptop's screen are made to."""
    longest = [max(map(len, [c.label, *texts.values()])) for c, texts in zip(controls, labels, strict=True)]
    widths = [min(max(CHARACTER_PIXELS * characters + MARGIN_PIXELS, NARROWEST), WIDEST) for characters in longest]
    share = (LINE_PIXELS - GAP_PIXELS * len(widths)) / sum(widths)
    return [int(width * share) for width in widths] if LEAST_SHARE < share < 1 else widths


def _chosen(key: str, control: Control, earlier: Sequence[Control]) -> None:
    """The earlier controls go into the address too, since their defaults move with new results."""
    context = {each.name: [each.value] for each in earlier}
    ask_for(context | dict.fromkeys(control.resets, ()) | {control.name: [st.session_state[key]]})


def _facet(visit: Visit, name: str, present: set[str]) -> list[str]:
    """The values that pass. A family such as "attention" takes in those below it, such as "attention/portable"."""
    options = sorted(present | {value.partition("/")[0] for value in present})
    key, given = f"filter {name}", visit.query.get(name, ())
    st.session_state[key] = values = [value for value in dict.fromkeys(given) if value in options]
    if unknown := [value for value in given if value not in options]:
        visit.stale[name] = f"No result has the {name} {', '.join(unknown)}, so this link's filter on it is left out."
    if options:
        st.multiselect(
            name.title(), options, key=key, placeholder="All", on_change=lambda: ask_for({name: st.session_state[key]})
        )
    return [value for value in present if value in values or value.partition("/")[0] in values]


def _day(visit: Visit, label: str, name: str) -> date | None:
    key, day = f"filter {name}", None
    if given := visit.given(name):
        with suppress(ValueError):
            day = min(max(date.fromisoformat(given), FIRST_DAY), LAST_DAY)
        if not day:
            visit.stale[name] = f"This link's date {given} is not of the form 2026-01-31, so it is left out."
    st.session_state[key] = day

    def changed() -> None:
        ask_for({name: [chosen.isoformat()] if (chosen := st.session_state[key]) else []})

    st.date_input(label, None, FIRST_DAY, LAST_DAY, key=key, on_change=changed, format="YYYY-MM-DD")
    return day
