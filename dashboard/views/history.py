"""One series across Triton commits, and the story of one of its points."""

import streamlit as st

from flopwatch.core.errors import UserError
from flopwatch.core.text import markdown, percent_range, short
from flopwatch.history.changes import Change, by_commit, decide
from flopwatch.report.views.catalogue import Scope
from flopwatch.report.views.overview import loss_summary
from flopwatch.report.views.timeline import Detail, Timeline, describe_key, detail, samples_chart
from flopwatch.store.triage import Action, is_web_address
from flopwatch.tritons.tools import UPSTREAM

from .. import data, launch, widgets


def show(scope: Scope) -> None:
    present = set(scope.values("series"))
    names = [
        name for name in scope.series.sort_values("timed", ascending=False, kind="stable").index if name in present
    ]
    worst = next((group[0] for group in by_commit(scope.report.open_losses)), None)
    first, second, third = st.columns([5, 3, 3])
    with first:
        timeline = Timeline(
            scope, widgets.choice("Series", "series", names, worst.series if worst else None, scope.label)
        )
    with second:
        # Each series starts from the metric that suits it, unless a link names one.
        if st.session_state.setdefault("metrics", timeline.metrics()) != timeline.metrics():
            st.session_state.update(metrics=timeline.metrics(), metric=None)
        metric = widgets.choice("Show", "metric", timeline.metrics(), show=timeline.title)
    keys = timeline.keys()
    by_row = {row: key for key, row in keys.items()}
    with third:
        loss = min(timeline.changes, key=lambda change: change.change, default=None)
        default = by_row.get(loss.rows[1] if loss else -1, list(keys)[-1])
        row = keys[widgets.choice("Point", "at", list(keys), default, describe_key)]

    def pick() -> None:
        for point in st.session_state["timeline"].selection.get("picked", []):
            st.session_state["at"] = by_row.get(point.get("row"))

    table = timeline.table(metric)
    widgets.chart(table, timeline.chart(table, metric, row), key="timeline", on_select=pick, selection_mode="picked")
    st.caption(
        "Bars are 99% intervals. A percentage is a change of what the line shows. Where the code changed, it comes "
        "from timing both sides in one run, so it leaves out what the machine did between two runs."
        if scope.history.has_records
        else "A percentage is a change of what the line shows. Any bars are the spread that the tool itself gave."
    )
    _point(scope, detail(timeline, row))
    with st.expander("The points as a table"):
        titles = {
            "commit": "Commit",
            "date": "Date",
            "status": "Status",
            "y": timeline.title(metric),
            "base": "Baseline",
        }
        widgets.table(
            table[list(titles)].rename(columns=titles),
            "history",
            exact=[] if scope.history.has_records else [titles["y"]],
        )


def _point(scope: Scope, point: Detail) -> None:
    name = f"{'Triton' if scope.history.has_records else 'Commit'} {short(point.commit)}"
    st.subheader(markdown(f"{name}: {point.subject}" if point.subject else name), anchor=False)
    story, evidence = st.columns([3, 2], gap="large")
    with story:
        if change := point.change:
            interval = f", 99% interval {percent_range(change.interval)}" if change.interval else ""
            cause = "" if change.cause == "unknown" else f" The {change.cause} changed."
            size = f"Throughput {loss_summary(change)} since {short(change.before)}{interval}."
            st.markdown(markdown(f"{size}{cause} State: {change.state}."))
        widgets.bullets(point.sentences + list(change.notes if change else ()))
        with st.container(horizontal=True):
            if point.url:
                st.link_button(f"Open {markdown(short(point.commit))}", point.url)
            for link in filter(is_web_address, change.links if change else ()):
                st.link_button(markdown(link), link)
        if point.command:
            st.code(point.command, "sh", wrap_lines=True)
            st.caption(f"Between two releases, add `--triton-repo {UPSTREAM}` to go down to the commit.")
        if change:
            _triage(scope, change)
    with evidence:
        if point.side and point.side.samples:
            widgets.chart(*samples_chart(point.side))
    if point.diff:
        with st.expander("The hot loop, against the point before"):
            st.code(point.diff, "diff", height=500)


def _triage(scope: Scope, change: Change) -> None:
    if not launch.is_writable():
        st.caption("This dashboard is read-only. Start it with `--writable` to triage here, or use `flopwatch triage`.")
        return
    with st.form("triage", clear_on_submit=True):
        note, url = st.text_input("Note"), st.text_input("Link").strip()
        with st.container(horizontal=True):
            is_accepted = change.state == "accepted"
            decided, noted = (
                st.form_submit_button("Reopen" if is_accepted else "Accept"),
                st.form_submit_button("Annotate"),
            )
    if decided or noted:
        try:
            if url:
                data.triage().add("link", change.series, change.at, url)
            if decided:
                action: Action = "reopen" if is_accepted else "accept"
                decide(data.triage(), scope.history, action, change.series, change.at, note, [change])
            elif note or not url:
                data.triage().add("note", change.series, change.at, note)
        except UserError as error:
            st.error(markdown(str(error)))
        else:
            st.rerun()
