"""Controls whose state lives in the address, so that a link restores any view; and tables that download."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from flopwatch.core.text import markdown, spreadsheet_cell
from flopwatch.report.views.charts import Spec

MAX_ROWS_HIGH = 18


def choice(
    label: str, name: str, options: Sequence[str], default: str | None = None, show: Callable[[str], str] = str
) -> str:
    """A link may give only the part of an option before its "@"."""

    def read(words: list[str]) -> str | None:
        return next((o for o in reversed(options) if words[0] in (o, o.partition("@")[0])), None)

    _restore(name, read)
    if st.session_state.get(name) not in options:
        st.session_state[name] = default if default in options else options[0]
    value = st.selectbox(label, options, key=name, format_func=show)
    _publish(name, [value])
    return value


def choices(label: str, name: str, options: Sequence[str]) -> list[str]:
    _restore(name, list)
    st.session_state[name] = [value for value in st.session_state.get(name, []) if value in options]
    values = st.multiselect(label, options, key=name, placeholder="All")
    _publish(name, values)
    return values


def day(label: str, name: str) -> date | None:
    with suppress(ValueError):
        _restore(name, lambda words: min(max(date.fromisoformat(words[0]), date(1970, 1, 1)), date(2200, 1, 1)))
    value = st.date_input(label, None, date(1970, 1, 1), date(2200, 1, 1), key=name, format="YYYY-MM-DD")
    _publish(name, [value.isoformat()] if value else [])
    return value


def table(rows: pd.DataFrame, name: str, exact: Sequence[str] = ()) -> None:
    """st.dataframe shows its cells as plain text, which st.table does not. `exact` columns keep four digits."""
    shown = rows.dropna(axis="columns", how="all") if len(rows) else rows
    formats = {
        str(c): st.column_config.NumberColumn(format="%.4g" if c in exact else _number_format(shown[c]))
        for c in shown.select_dtypes("floating")
    }
    height = 35 * (min(len(rows), MAX_ROWS_HIGH) + 1) + 3
    # The grid has a download button of its own, so what it holds must be safe in a spreadsheet too.
    st.dataframe(_safe(shown), hide_index=True, column_config=formats, height=height, placeholder="")

    def data() -> bytes:
        return _safe(rows).to_csv(index=False).encode("utf-8-sig")

    st.download_button("Download CSV", data, f"{name}.csv", "text/csv", key=f"download {name}", on_click="ignore")


def chart(rows: pd.DataFrame, spec: Spec, **options: Any) -> Any:
    return st.vega_lite_chart(
        rows, spec | {"autosize": {"type": "fit-x", "contains": "padding"}}, width="stretch", **options
    )


def bullets(sentences: Sequence[str]) -> None:
    if sentences:
        st.markdown("\n".join(f"- {markdown(sentence)}" for sentence in sentences))


def _safe(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        **{str(c): rows[c].map(spreadsheet_cell) for c in rows.select_dtypes(exclude=["number", "bool"])}
    )


def _number_format(column: pd.Series) -> str:
    values = column.dropna().abs()
    return "%d" if (values % 1 == 0).all() else "%.1f" if values.max() >= 10 and values.median() >= 0.1 else "%.4g"


def _restore(name: str, read: Callable[[list[str]], Any]) -> None:
    """An address that this page did not write itself came from a link."""
    words = st.query_params.get_all(name)
    if words and (name not in st.session_state or words != st.session_state.get(f"{name} in the address")):
        st.session_state[name] = read(words)


def _publish(name: str, words: list[str]) -> None:
    st.session_state[f"{name} in the address"] = words
    if words and words != st.query_params.get_all(name):
        st.query_params[name] = words
    elif not words:
        st.query_params.pop(name, None)
