"""Registers, spills, shared memory and waits across versions, whether or not anything was timed."""

import streamlit as st

from flopwatch.history.table import SIGNALS
from flopwatch.views import health
from flopwatch.views.catalogue import Scope
from flopwatch.views.timeline import TITLES

from .. import widgets


def show(scope: Scope) -> None:
    if not scope.history.is_native:
        st.info("Code health needs flopwatch's own records, which hold what the machine code shows.")
        return
    first, second = st.columns(2)
    with first:
        target = widgets.choice("Target", "for", scope.values("target"), "gfx950")
    with second:
        signal = widgets.choice("Signal", "signal", SIGNALS, show=TITLES.__getitem__)
    if (cells := health.signal_cells(scope, target)).empty:
        st.info("None of these cases applies to this target.")
        return
    st.caption(f"The cases that vary most come first, {health.MAX_ROWS} at most. n/a: it needs a newer Triton.")
    widgets.chart(*health.signal_map(cells, signal))
    widgets.table(health.signal_table(cells), "code-health")
