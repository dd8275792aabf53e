"""Vega-Lite pieces in Okabe and Ito's colours. No chart tells things apart by colour alone."""

from collections.abc import Sequence
from typing import Any

Spec = dict[str, Any]

BLUE, ORANGE, RED, GREEN, GREY = "#1f8fd6", "#e69f00", "#d55e00", "#009e73", "#8a8a8a"
# The page's own colour of text, be the page light or dark.
INK = "currentColor"
# A bar with its label above it.
BAR_ROW_PIXELS = 40
LABEL_PIXELS = 440


def number(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def name(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", "title": title, **more}


def layer(mark: Spec, where: str | None = None, **encoding: Any) -> Spec:
    return {"mark": mark, "encoding": encoding, **({"transform": [{"filter": where}]} if where else {})}


def keyed(title: str, key: dict[str, str]) -> Spec:
    """A colour with its entry in the chart's legend."""
    scale = {"domain": list(key), "range": list(key.values())}
    return {"datum": title, "scale": scale, "legend": {"orient": "top", "title": None, "labelLimit": LABEL_PIXELS}}


def leads() -> Spec:
    """The channel that makes each mark a link to its row's `link`."""
    return {"href": {"field": "link"}}


def bar_rows(order: Sequence[str], layers: Sequence[Spec]) -> Spec:
    """A row for each `label`, which is written above its marks: beside them it would leave a phone no room."""
    label = {
        "type": "text",
        "align": "left",
        "x": 0,
        "dy": -13,
        "color": INK,
        "fontSize": 13,
        "limit": {"expr": "width"},
    }
    once = [{"window": [{"op": "row_number", "as": "nth"}], "groupby": ["label"]}, {"filter": "datum.nth == 1"}]
    return {
        "height": BAR_ROW_PIXELS * len(order),
        "encoding": {"y": name("label", sort=list(order), axis=None), **leads()},
        "layer": [*layers, layer(label, text=name("label")) | {"transform": once}],
    }


def in_bar_row(kind: str, **more: Any) -> Spec:
    """A mark that lies under its row's label."""
    thickness = {"bar": {"size": 14}, "tick": {"size": 20, "thickness": 3, "opacity": 1}}.get(kind, {})
    return {"type": kind, "yOffset": 4, **thickness, **more}
