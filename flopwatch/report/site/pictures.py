"""Charts as SVG."""

import json
import re
from collections.abc import Callable
from typing import Any

import vl_convert

from ...core.text import printable
from ..pages.blocks import Chart
from ..views.charts import GREY, INK

# The renderer resolves a relative link against a site of its own, so links go in with this start and come out without.
ROOT = "https://site.invalid/"
TEXT = {"labelColor": INK, "titleColor": INK, "labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": 400}
LOOK = {
    # Any browser has a font of the widths that the renderer measures.
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "axis": TEXT | {"gridColor": GREY, "gridOpacity": 0.25, "domain": False, "tickColor": GREY},
    "legend": TEXT,
    "header": TEXT,
    "title": {"color": INK, "subtitleColor": INK},
    "text": {"fontSize": 12},
    "view": {"stroke": None},
}


def as_svg(chart: Chart, pixels: int, href: Callable[[str], str], name: str) -> str:
    """`name` keeps its ids apart from those of the page's other charts."""
    rows = json.loads(chart.rows.to_json(orient="records", double_precision=15, date_format="iso"))
    for row in rows:
        row["link"] = row.get("link") and (place := href(row["link"])) and ROOT + place
    spec = chart.spec | {
        "width": pixels,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "background": None,
        "config": LOOK | chart.spec.get("config", {}) | {"aria": False},
        "data": {"values": rows},
    }
    svg = vl_convert.vegalite_to_svg(_cleaned(spec), allowed_base_urls=[])
    return re.sub(r'( id="|"url\(#)', rf"\g<1>{name}", svg.replace(f'href="{ROOT}', 'href="'))


def _cleaned(value: Any) -> Any:
    """Without the characters that an SVG cannot hold."""
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_cleaned, value))
    return printable(value) if isinstance(value, str) else value
