"""Timed kernels under the two limits of their card: the bandwidth of its memory, and its matrix rate."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ...targets import peak_gb_per_second, peak_tflops
from . import charts
from .catalogue import INPUT_BITS, parts_of
from .charts import BLUE, GREY, INK, ORANGE, Spec, layer, name, number
from .field import Contender
from .speed import SpeedUnit

HEIGHT, LINE_PIXELS = 400, 15
# The labels stand in a column of their own, since most kernels crowd into one corner.
LABEL_PIXELS = 140
MAX_LABELS = HEIGHT // LINE_PIXELS - 2
# The axes reach this many times beyond the marks.
MARGIN = 1.5


class RooflinePoint(NamedTuple):
    contender: Contender
    # Of the points with one label, only the fastest bears it.
    label: str
    link: str


def roofline(points: Sequence[RooflinePoint], gpu: str) -> tuple[pd.DataFrame, Spec] | None:
    """None if no case says how much work it is."""
    dots = pd.DataFrame(filter(None, map(_dot, points)))
    if dots.empty:
        return None
    bandwidth = peak_gb_per_second(gpu) or 0
    peaks = {bits: peak for bits in sorted(set(dots["bits"])) if (peak := peak_tflops(gpu, bits))}
    reach = [*dots["intensity"], *(1e3 * peak / bandwidth for peak in peaks.values())]
    left, right = min(reach) / MARGIN**2, max(reach) * MARGIN**2
    roofs = pd.DataFrame(_roofs(peaks, bandwidth, left, right))
    heights = [*dots["tflops"], *roofs.get("tflops", [])]
    low, high = min(heights) / MARGIN, max(heights) * MARGIN
    rows = pd.concat([dots, roofs], ignore_index=True)
    rows = rows.join(_labels(rows.dropna(subset="label"), low, high))
    return rows, _spec([left, right], [low, high], sorted(set(dots["kind"]), reverse=True))


def _dot(point: RooflinePoint) -> dict[str, object] | None:
    """Its traffic is what the case declares, or else the size of its tensors."""
    contender, result = point.contender, point.contender.result
    traffic, tflops = result.bytes_moved or result.tensor_bytes, SpeedUnit.TFLOPS.of(result, contender.seconds)
    if not (traffic and tflops and result.flops and min(traffic, result.flops) > 0):
        return None
    parts = parts_of(result.case)
    return {
        "who": f"{contender.name} {parts.dtype} {parts.shape}".strip(),
        "kind": contender.kind,
        "intensity": result.flops / traffic,
        "tflops": tflops,
        "bits": INPUT_BITS.get(parts.dtype, 16),
        "label": point.label,
        "link": point.link,
    }


def _roofs(peaks: dict[int, int], bandwidth: int, left: float, right: float) -> Iterator[dict[str, object]]:
    for bits, peak in peaks.items():
        slope = f"memory, {bandwidth:,} GB/s" if peak == min(peaks.values()) else None
        yield {"roof": bits, "intensity": left, "tflops": left * bandwidth / 1e3, "slope": slope}
        yield {"roof": bits, "intensity": 1e3 * peak / bandwidth, "tflops": peak}
        yield {"roof": bits, "intensity": right, "tflops": peak, "label": f"{bits}-bit peak, {peak:,}"}


def _labels(points: pd.DataFrame, low: float, high: float) -> pd.DataFrame:
    """For each label, a height as near to its point's as leaves every label a line of its own."""
    labelled = points.sort_values("tflops", ascending=False).drop_duplicates("label").head(MAX_LABELS)
    line = math.log(high / low) * LINE_PIXELS / HEIGHT
    heights, ceiling = [], math.inf
    for place, tflops in enumerate(labelled["tflops"]):
        floor = math.log(low) + line * (len(labelled) - place)
        ceiling = min(max(math.log(tflops), floor), ceiling - line)
        heights.append(math.exp(ceiling))
    return pd.DataFrame({"label_tflops": heights}, labelled.index)


def _axis(domain: list[float]) -> Spec:
    low, high = map(math.log10, domain)
    steps = (1, 2, 5) if high - low < 2 else (1,)
    ticks = [step * 10.0**power for power in range(math.floor(low), math.ceil(high)) for step in steps]
    return {"grid": False, "format": ",.1~r", "values": ticks, "labelOverlap": True}


def _spec(across: list[float], up: list[float], kinds: list[str]) -> Spec:
    edge, log = f"width - {LABEL_PIXELS}", {"type": "log", "nice": False}
    x = number(
        "intensity", "FLOP per byte", scale=log | {"domain": across, "range": [0, {"expr": edge}]}, axis=_axis(across)
    )
    y = number("tflops", "TFLOPS, measured", scale=log | {"domain": up}, axis=_axis(up))
    legend, has_label = {"orient": "top", "title": None} if kinds[1:] else None, "isValid(datum.label_tflops)"
    looks = {"kernel": (BLUE, "circle"), "baseline": (ORANGE, "square")}
    colours, shapes = ({"domain": kinds, "range": [looks[kind][part] for kind in kinds]} for part in (0, 1))
    tips = [
        name("who", "Kernel"),
        number("tflops", "TFLOPS", format=",.4~r"),
        number("intensity", "FLOP per byte", format=",.4~r"),
    ]
    words = {"type": "text", "color": INK, "fontSize": 12}
    label = words | {"align": "left", "x": {"expr": edge}, "dx": 12, "limit": LABEL_PIXELS - 12}
    leader = {"type": "rule", "color": GREY, "opacity": 0.45, "strokeWidth": 0.7}
    return {
        "height": HEIGHT,
        "layer": [
            layer({"type": "line", "color": GREY}, "isValid(datum.roof)", x=x, y=y, detail=name("roof")),
            layer(words | {"align": "left", "dx": 6, "dy": 9}, "isValid(datum.slope)", x=x, y=y, text=name("slope")),
            layer(leader, has_label, x=x, y=y, x2={"value": {"expr": f"{edge} + 9"}}, y2={"field": "label_tflops"}),
            layer(label, has_label, y=y | {"field": "label_tflops"}, text=name("label"), **charts.leads()),
            layer(
                {"type": "point", "filled": True, "size": 70},
                "isValid(datum.who)",
                x=x,
                y=y,
                color=name("kind", legend=legend, scale=colours),
                shape=name("kind", legend=legend, scale=shapes),
                tooltip=tips,
                **charts.leads(),
            ),
        ],
    }
