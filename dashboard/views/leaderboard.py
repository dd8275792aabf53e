"""Who is fastest at each operation and shape, and how far is each kernel from the hardware's limits?"""

import streamlit as st

from flopwatch.core.text import short
from flopwatch.report.views import field
from flopwatch.report.views.catalogue import Scope

from .. import widgets

ALL = "All"


def show(scope: Scope) -> None:
    present = set(scope.values("machine"))
    machines = [name for name in scope.series["machine"][scope.series["timed"]].unique() if name in present]
    if not (scope.history.has_records and machines):
        st.info("A leaderboard needs cases that `flopwatch run` has timed on a GPU.")
        return
    first, second, third = st.columns([2, 1, 3])
    with first:
        machine = widgets.choice("Runner", "runner", machines)
    with second:
        commit = widgets.choice("Triton", "triton", scope.values("commit", machine=machine)[::-1], show=short)
    table = field.leaderboard(scope, machine, commit)
    with third:
        operation = widgets.choice("Operation", "operation", [ALL, *table["Operation"].unique()])
    widgets.table(table if operation == ALL else table[table["Operation"] == operation], "leaderboard")
    st.caption(
        "Ranked by sustained time, which is good to a few percent. Every kernel and baseline passed the case's check."
    )
    points, spec = field.roofline(scope, machine)
    if len(points):
        st.subheader("Roofline")
        widgets.chart(points, spec)
        st.caption("The roofs are the data sheet's bandwidth and dense matrix rates.")
