"""Draws a page's blocks. Text and tables are the static site's own HTML; the rest are Streamlit's elements."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd
import streamlit as st

from flopwatch.core.text import markdown
from flopwatch.report.html import as_html, safe_for_spreadsheets
from flopwatch.report.pages.blocks import Beside, Block, Chart, Data, Triaging
from flopwatch.report.views.catalogue import Scope

from .address import Address
from .triage import show_triage

MAX_ROWS_HIGH = 18
ROW_PIXELS = 35


def draw(blocks: Sequence[Block], address: Address, scope: Scope | None = None) -> None:
    for is_element, group in groupby(blocks, lambda each: isinstance(each, Beside | Chart | Data | Triaging)):
        if not is_element:
            st.html(f'<div class="flopwatch">{as_html(group, address.href)}</div>')
            continue
        for block in group:
            match block:
                case Beside():
                    for column, its_blocks in zip(st.columns(len(block.columns)), block.columns, strict=True):
                        with column:
                            draw(its_blocks, address, scope)
                case Chart():
                    _chart(block, address)
                case Data():
                    _data(block)
                case Triaging() if scope:
                    show_triage(scope.history, block.finding)


def _chart(chart: Chart, address: Address) -> None:
    rows = chart.rows
    if "link" in rows:
        rows = rows.assign(link=[address.href(each) if isinstance(each, str) and each else "" for each in rows["link"]])
    spec = chart.spec | {"description": chart.description, "autosize": {"type": "fit-x", "contains": "padding"}}
    st.vega_lite_chart(rows, spec, width="stretch")


def _data(data: Data) -> None:
    fold = st.expander(markdown(data.title), key=f"data {data.file_name}", on_change="rerun")
    if not fold.open:
        return
    # The grid has a download button of its own, so what it holds must be safe in a spreadsheet too.
    rows = safe_for_spreadsheets(data.rows())
    shown = rows.dropna(axis="columns", how="all") if len(rows) else rows
    formats = {str(c): st.column_config.NumberColumn(format=_format(shown[c])) for c in shown.select_dtypes("floating")}
    height = ROW_PIXELS * (min(len(rows), MAX_ROWS_HIGH) + 1) + 3
    # st.dataframe shows its cells as plain text, which st.table does not.
    fold.dataframe(shown, hide_index=True, column_config=formats, height=height, placeholder="")
    fold.download_button(
        "Download CSV",
        lambda: rows.to_csv(index=False).encode("utf-8-sig"),
        f"{data.file_name}.csv",
        "text/csv",
        key=f"download {data.file_name}",
        on_click="ignore",
    )


def _format(column: pd.Series) -> str:
    values = column.dropna().abs()
    return "%d" if (values % 1 == 0).all() else "%.1f" if values.min() >= 100 else "%.4g"
