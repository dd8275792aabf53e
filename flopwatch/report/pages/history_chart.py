"""A series as a line, with its steps, its baseline and the points that have no figure."""

import json
import math
from collections.abc import Iterator
from urllib.parse import quote

import pandas as pd

from ...core.metrics import METRICS
from ...store.side import Side
from ..views import charts
from ..views.charts import BLUE, GREEN, GREY, INK, ORANGE, RED, Spec, keyed, layer, name, number
from ..views.links import history_link
from ..views.timeline import FEW_POINTS, FOLLOWED, PREDICTED, Timeline
from .blocks import Chart

MAX_TICKS = 12
# More labels than this would cover one another, so only the largest steps get one.
MAX_LABELS = 6
MAX_DOTS, NEAR_POINTS = 150, 8
ON_LINE, BESIDE = f"datum.trace == '{FOLLOWED}'", f"datum.trace != '{FOLLOWED}'"
LINE = {"type": "line", "invalid": "break-paths-filter-domains"}
BASELINE, OTHERS = "Vendor's baseline", "Not on the followed line"
UPRIGHT = {"type": "rule", "y": 16, "y2": "height"}


def history_chart(timeline: Timeline, table: pd.DataFrame, metric: str, selected: int | None) -> Chart:
    title = timeline.title(metric)
    # The room for labels is made in pixels, since padding the values would take a count below zero.
    scale = {"zero": metric in METRICS and METRICS[metric].kept_in != "timing", "range": [{"expr": "height - 16"}, 36]}
    y = number("y", title, scale=scale, axis={"format": ",.6~g"})
    tips = [name("version", "Version"), number("y", title, format=",.6~g"), name("date", "Date"), name("status")]
    own = "Predicted, not measured" if metric in PREDICTED else "This series"
    ring = layer({"type": "point", "size": 340, "color": INK}, f"datum.row == {json.dumps(selected)}", y=y)
    layers = [*_labels(table), ring, *_lines(table, own, y, tips), *_without_figure(table, tips)]

    start, keys = history_link(timeline.series, metric=metric), timeline.keys[_dotted(table, selected)]
    rows = table.drop(columns=["commit", "size"]).assign(
        link=keys.map(lambda key: f"{start}&at={quote(key, '@', errors='replace')}"),
        is_labelled=table.index.isin(table["size"].dropna().nlargest(MAX_LABELS).index),
    )
    spec = {"height": 360, "encoding": {"x": _axis(timeline, table)}, "layer": layers}
    return Chart(rows, spec, f"{title} of {timeline.about['label']}, commit by commit")


def _dotted(table: pd.DataFrame, selected: int | None) -> pd.Index:
    """The line goes through every point, but more dots than this would merge, and slow the browser down."""
    is_near = (table["position"] - table["position"].get(selected, len(table))).abs() <= NEAR_POINTS
    is_notable = table["step"].ne("") | table["status"].ne("ok") | table["trace"].ne(FOLLOWED)
    return table.index[is_near | is_notable | (table["position"] % math.ceil(len(table) / MAX_DOTS) == 0)]


def _lines(table: pd.DataFrame, own: str, y: Spec, tips: list[Spec]) -> Iterator[Spec]:
    is_sparse, key = len(table) < FEW_POINTS, {own: BLUE}
    if table["base"].notna().any():
        key[BASELINE] = ORANGE
    if (table["trace"].ne(FOLLOWED) & table["y"].notna()).any():
        key[OTHERS] = GREY
    colours = {entry: keyed(entry, key) for entry in key}
    dots = {"type": "point", "size": 90 if is_sparse else 18, "opacity": 1}
    leading = {"y": y, "tooltip": tips, **charts.leads()}
    if BASELINE in key:
        dashed = {"type": "line", "strokeDash": [6, 4], "point": {"size": 16} if is_sparse else False}
        yield layer(dashed, f"{ON_LINE} && isValid(datum.base)", y=y | {"field": "base"}, color=colours[BASELINE])
    if is_sparse and table["low"].notna().any():
        yield layer({"type": "rule", "color": BLUE}, y=y | {"field": "low"}, y2={"field": "high"})
    if OTHERS in key:
        joined = [name("trace"), name("model")]
        yield layer(LINE | {"strokeDash": [2, 3]}, BESIDE, y=y, color=colours[OTHERS], detail=joined)
        yield layer(dots | {"shape": "diamond", "fill": "transparent", "color": GREY}, BESIDE, **leading)
    yield layer(LINE | {"strokeWidth": 2 if is_sparse else 1}, ON_LINE, y=y, color=colours[own], detail=name("model"))
    yield layer(dots | {"filled": True, "color": BLUE}, f"{ON_LINE} && datum.link", **leading)


def _labels(table: pd.DataFrame) -> Iterator[Spec]:
    if table["step"].ne("").any():
        colour = {"condition": {"test": "datum.is_worse", "value": RED}, "value": GREEN}
        text = {"type": "text", "y": 0, "baseline": "top", "fontSize": 13, "fontWeight": 600}
        yield layer(UPRIGHT | {"opacity": 0.45}, "datum.step", color=colour)
        yield layer(text, "datum.is_labelled", text=name("step"), color=colour, **charts.leads())
    if events := table["event"].ne("").sum():
        yield layer(UPRIGHT | {"color": GREY, "strokeDash": [2, 3]}, "datum.event")
    if 0 < events <= MAX_LABELS:
        text = {"type": "text", "y": 18, "baseline": "top", "align": "right", "dx": -4, "color": GREY}
        yield layer(text, "datum.event", text=name("event"))


def _without_figure(table: pd.DataFrame, tips: list[Spec]) -> Iterator[Spec]:
    """Along the foot of the chart, in words while there is room."""
    if table["status"].ne("ok").any():
        is_sparse, is_unsupported = len(table) <= MAX_TICKS, "datum.status == 'unsupported'"
        words = f"{is_unsupported} ? 'n/a' : datum.status" if is_sparse else "'\N{MULTIPLICATION X}'"
        mark = {"type": "text", "y": "height", "dy": -6, "fontWeight": 600, "text": {"expr": words}}
        colour = {"condition": {"test": is_unsupported, "value": GREY}, "value": RED}
        yield layer(mark, "datum.status != 'ok'", color=colour, tooltip=tips, **charts.leads())


def _axis(timeline: Timeline, table: pd.DataFrame) -> Spec:
    """A tick for each commit, thinned to stay legible. Many runs of a few commits are told apart by their dates."""
    stretch = table["commit"].ne(table["commit"].shift()).cumsum()
    ticks = table.groupby(stretch).agg(position=("position", "mean"), label=("version", "first"))
    if len(ticks) < MAX_TICKS and len(table) > MAX_TICKS * len(ticks) / 2:
        days = table["date"].fillna("").str[:10]
        ticks = table[["position"]].assign(label=list(zip(table["version"], days, strict=True)))
    ticks = ticks.iloc[:: -math.ceil(len(ticks) / MAX_TICKS)]
    named = json.dumps({f"{position:g}": label for position, label in ticks.itertuples(index=False)})
    axis = {
        "values": sorted(ticks["position"].tolist()),
        "labelExpr": f"({named})[datum.value]",
        "grid": False,
        "labelOverlap": True,
        "labelSeparation": 6,
    }
    title = "Triton, in commit order" if timeline.scope.history.has_records else "Commit, in order"
    scale = {"domain": [-0.5, len(table) - 0.5], "nice": False, "zero": False}
    return number("position", title, axis=axis, scale=scale)


def samples_chart(side: Side) -> Chart:
    assert side.samples is not None
    kinds = {"paired round": side.samples.paired, "sustained window": side.samples.sustained}
    rows = [(kind, n, 1e6 * seconds) for kind, values in kinds.items() for n, seconds in enumerate(values, 1)]
    legend = {"orient": "top", "title": None}
    spec = layer(
        {"type": "point", "filled": True},
        x=number("sample", "Sample, in order"),
        y=number("microseconds", "Time per call (\N{MICRO SIGN}s)", scale={"zero": False}),
        color=name("kind", scale={"range": [BLUE, ORANGE]}, legend=legend),
        shape=name("kind", legend=legend),
    )
    table = pd.DataFrame(rows, columns=["kind", "sample", "microseconds"])
    return Chart(table, spec | {"height": 240}, "The raw timings behind this point")
