"""A panel of labelled bars. What a figure rests on shows in its title and in the shape of its mark."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pandas as pd

from . import charts
from .charts import BLUE, GREEN, GREY, INK, ORANGE, RED, Spec, in_bar_row, layer, name, number

ROW_PIXELS = 36
CHARACTER_PIXELS, GAP_PIXELS = 7, 12
# The peak is drawn only if the marks then still span this much of the axis.
LEAST_SPAN = 0.4

BarStyle = Literal["solid", "outline", "diamond"]


class BarRow(NamedTuple):
    label: str
    value: float | None
    # Stands after the label.
    text: str
    link: str
    # The whole account, for the tooltip.
    detail: str = ""
    is_bad: bool = False
    # A side variant or a baseline, which is drawn paler.
    is_aside: bool = False
    tick: float | None = None
    triangle: float | None = None


def bar_panel(
    rows: Sequence[BarRow],
    style: BarStyle,
    title: str,
    key: Sequence[str],
    peak: float | None = None,
    form: str = ",f",
    reach: float = 0,
) -> tuple[pd.DataFrame, Spec]:
    """`key` has a line for the axis, then for other marks. The axis has d3's format `form`, and goes to `reach`."""
    longest, (meaning, *legend) = max(each or 0 for row in rows for each in (row.value, row.tick, row.triangle)), key
    if peak:
        amount, peak = f"{peak:,.0{'%' if '%' in form else 'f'}}", peak if longest >= LEAST_SPAN * peak else None
        legend.insert(0, f"Thin tick: the peak, {amount}." if peak else f"The peak, {amount}, is off the axis.")
    table = pd.DataFrame(rows).astype(dict.fromkeys(("value", "tick", "triangle"), float)).rename_axis("place")
    end = 1.02 * (max(longest, peak or 0, reach) or 1)
    axis = {"grid": False, "tickCount": 4, "format": form}

    def along(field: str) -> Spec:
        return number(field, scale={"domain": [0, end], "nice": False}, axis=axis)

    def marks(mark: Spec, field: str = "value", **more: Spec) -> Spec:
        return layer(mark, f"isValid(datum.{field})", x=along(field), **more)

    paler = {"condition": {"test": "datum.is_aside", "value": 0.45}, "value": 1}
    outline = {"fill": f"{GREY}33", "stroke": INK, "strokeWidth": 1, "strokeDash": [4, 2], "size": 11}
    point = {"color": GREEN, "opacity": 1}
    layers = {
        "solid": [marks(in_bar_row("bar", color=BLUE, size=12), opacity=paler)],
        "outline": [marks(in_bar_row("bar", **outline), opacity=paler)],
        "diamond": [
            marks(in_bar_row("bar", color=GREEN, size=2)),
            marks(in_bar_row("point", shape="diamond", filled=True, size=150, **point)),
            marks(in_bar_row("point", shape="triangle", size=70, **point), "triangle"),
        ],
    }[style]
    layers.append(marks(in_bar_row("tick", color=ORANGE, size=16), "tick"))
    # The figures stand in a column after the labels, which are cut short where both do not fit.
    labels = CHARACTER_PIXELS * max(len(row.label) for row in rows) + GAP_PIXELS
    column = f"min({labels:.0f}, width - {CHARACTER_PIXELS} * length(datum.text))"
    words = {"type": "text", "align": "left", "dy": -11, "fontSize": 12.5}
    ink = {"condition": {"test": "datum.is_bad", "value": RED}, "value": INK}
    layers.append(layer(words | {"x": 0, "limit": {"expr": f"{column} - 4"}}, text=name("label"), color=ink))
    layers.append(layer(words | {"x": {"expr": column}, "fontWeight": 600}, text=name("text"), color=ink))
    if peak:
        layers.append(marks(in_bar_row("tick", color=GREY, size=16, thickness=1.5), "peak"))
    heading = {
        "text": title,
        "subtitle": [meaning, *legend],
        "anchor": "start",
        "fontSize": 15,
        "subtitleFontSize": 11.5,
    }
    return table.assign(peak=peak or float("nan")).reset_index(), {
        "title": heading | {"subtitleColor": INK, "color": INK, "offset": 12},
        "height": {"step": ROW_PIXELS},
        "encoding": {
            "y": {"field": "place", "type": "ordinal", "axis": None},
            "tooltip": [name("label", "Kernel"), name("detail", title)],
            **charts.leads(),
        },
        "layer": layers,
    }
