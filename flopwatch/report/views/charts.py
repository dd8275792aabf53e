"""Vega-Lite pieces in Okabe and Ito's colours. No chart tells things apart by colour alone."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

Spec = dict[str, Any]

BLUE, ORANGE, RED, GREEN, GREY = "#1f8fd6", "#e69f00", "#d55e00", "#009e73", "#8a8a8a"
ROW_PIXELS = 22
LABEL_PIXELS = 440
MAX_TICKS = 12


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


def rows(order: Sequence[str]) -> Spec:
    return name(
        "label",
        sort=list(order),
        axis={"labelLimit": LABEL_PIXELS, "labelOverlap": False, "labelFlush": False, "ticks": False},
    )


def positions(labels: Sequence[str], title: str) -> Spec:
    """An axis of commits that stays legible however many there are."""
    ticks = list(range(len(labels) - 1, -1, -max(1, -(-len(labels) // MAX_TICKS))))
    named = json.dumps({str(tick): labels[tick] for tick in ticks})
    axis = {"values": ticks, "labelExpr": f"({named})[datum.value]", "grid": False, "labelOverlap": True}
    return number(
        "position", title, axis=axis, scale={"domain": [-0.5, len(labels) - 0.5], "nice": False, "zero": False}
    )


def grid(cells: pd.DataFrame, order: Sequence[str], legend: str, darkest: float, of_triton: bool = True) -> Spec:
    """A heat map with its numbers written in. Cells have a label, version, rank, shade and text."""
    versions = cells.sort_values("rank")["version"].unique().tolist()
    axis = {
        "orient": "top",
        "labelAngle": 0 if len(versions) < 9 else -40,
        "labelOverlap": False,
        "labelFlush": False,
        "ticks": False,
    }
    scale = {"domain": [0, darkest], "range": ["#eef2f6", ORANGE, "#f07a2a"], "clamp": True, "interpolate": "rgb"}
    shade = number("shade", legend, scale=scale, legend={"orient": "bottom", "titleLimit": LABEL_PIXELS})
    return {
        "height": {"step": ROW_PIXELS},
        "encoding": {
            "x": name("version", "Triton" if of_triton else "Commit", sort=versions, axis=axis),
            "y": rows(order),
            "tooltip": [name("label", "Series"), name("version", "Version"), name("text", "Value")],
        },
        "layer": [
            layer({"type": "rect", "color": "#cfd4da", "stroke": "#ffffff"}),
            layer({"type": "rect", "stroke": "#ffffff"}, "isValid(datum.shade)", color=shade),
            layer({"type": "text", "color": "#111111"}, text=name("text")),
        ],
    }
