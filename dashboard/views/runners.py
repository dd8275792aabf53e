"""When did each runner last run, and how steady is it?"""

import streamlit as st

from flopwatch.report.views import health
from flopwatch.report.views.catalogue import Scope

from .. import widgets


def show(scope: Scope) -> None:
    if (runs := health.runs(scope)).empty:
        st.info("This history says nothing about the machines that made it.")
        return
    table = health.runner_table(scope, runs)
    widgets.table(table, "runners")
    st.caption(
        "Figures are medians over the last run. A busy kernel always meets the power cap; any other limit is a fault."
    )
    widgets.bullets([f"{row.Runner}: {row.Software}" for row in table.dropna(subset="Software").itertuples()])
    for column in health.CONDITIONS:
        if runs[column].notna().any():
            widgets.chart(runs.loc[runs[column].notna(), ["machine", "date", column]], health.condition_chart(column))
