"""What needs attention?"""

import streamlit as st

from flopwatch.core.text import counted, markdown, short
from flopwatch.history.changes import Notice, by_commit
from flopwatch.report.views import overview
from flopwatch.report.views.catalogue import Scope

from .. import widgets

GROUPS = 6
LINKS = 5


def show(scope: Scope) -> None:
    losses, stale = scope.report.open_losses, overview.stale_runners(scope.history)
    notices, broken = [notice for notice in scope.report.notices if notice.is_open], scope.report.broken
    counts = {"Open regressions": losses, "Wrong or failing": broken, "Stale runners": stale, "Series": scope.series}
    for column, (title, items) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(title, f"{len(items):,}")
    if stale:
        st.warning(" ".join(f"{markdown(name)} last ran {counted(days, 'day')} ago." for name, days in stale.items()))
    _notices(scope, "Wrong and failing cases", broken)

    st.subheader("Open regressions")
    if not losses:
        st.success("Every loss has been recovered or accepted." if scope.report.changes else "No loss was found.")
    for group in by_commit(losses)[:GROUPS]:
        with st.container(border=True, gap=None):
            st.markdown(f"**{markdown(overview.group_title(scope.history, group))}**, in {len(group)} series")
            st.space("small")
            for change in group[:LINKS]:
                _link(scope, change.series, change.until or change.at, overview.loss_summary(change))
    if scope.report.changes:
        with st.expander(f"All {counted(len(scope.report.changes), 'change')}, gains and settled losses included"):
            ordered = sorted(scope.report.changes, key=lambda change: (change.state != "open", change.change))
            widgets.table(overview.changes_table(scope, ordered), "changes")

    if heat_map := overview.heat_map(scope):
        st.subheader("Every timed case, against its own best")
        st.caption(f"The {overview.HEAT_ROWS} that lost most, over the last {overview.HEAT_COLUMNS} versions at most.")
        widgets.chart(*heat_map)
    _notices(scope, "Not timed, but the code looks worse", [notice for notice in notices if notice.kind == "suspect"])
    _notices(scope, "Other metrics that got worse", [notice for notice in notices if notice.kind == "worse"])
    _notices(
        scope, "Slower at equal clock only, or not for sure", [notice for notice in notices if notice.kind == "note"]
    )
    _notices(scope, "Unconfirmed jumps", [notice for notice in notices if notice.kind == "unconfirmed"])
    _notices(scope, "Series that stopped", [notice for notice in notices if notice.kind == "stopped"])
    aside = [notice for notice in scope.report.notices if notice.aside and not notice.accepted]
    _notices(scope, "Under Tritons that are not followed", aside, "aside")


def _notices(scope: Scope, title: str, notices: list[Notice], name: str | None = None) -> None:
    if notices:
        st.subheader(title)
        with st.container(gap=None):
            for notice in notices[:LINKS]:
                _link(scope, notice.series, notice.at, f"{notice.kind} at {short(notice.at)}")
        widgets.table(overview.notices_table(scope, notices), name or notices[0].kind)


def _link(scope: Scope, series: str, commit: str, lead: str) -> None:
    label = f"**{markdown(lead)}** \N{EN SPACE}{markdown(scope.label(series))}"
    page = st.session_state["pages"]["history"]
    st.page_link(page, label=label, icon=":material/chevron_right:", query_params={"series": series, "at": commit})
