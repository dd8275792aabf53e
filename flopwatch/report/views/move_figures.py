"""A comparison as a chart, and as a table of every figure."""

from collections.abc import Callable, Sequence

import pandas as pd

from ...compare.together import were_timed_together
from ...core.text import percent_range
from ...history import History
from . import charts
from .charts import GREEN, GREY, INK, RED, Spec, layer, name, number
from .comparison import own_figure
from .effects import CardMove, CaseMove, Effect

CARD_PIXELS = 66
# Dots of one card lie in this many lanes, so that equal changes do not hide each other.
LANES, LANE_PIXELS = 5, 5
# The axis is linear up to about this many percent and logarithmic beyond, so that one outlier squeezes no others.
LINEAR_PERCENT = 3
TICKS = (-90, -50, -20, -10, -5, -2, 0, 2, 5, 10, 20, 50, 100, 300, 1000)
GROUPS = {Effect.LOSES: "loser or suspect", Effect.WINS: "winner"}
COLOURS = {"loser or suspect": RED, "winner": GREEN, "neither": GREY}
SHAPES = {"measured": "circle", "predicted": "diamond"}
# A diamond of the same size as a circle looks smaller.
DOT_SIZE = {"expr": "datum.kind == 'predicted' ? 95 : 60"}


def overall_in_words(card: CardMove) -> str:
    kinds = {True: "measured", False: "predicted"}
    return " and ".join(f"{each.change:+z.1%} {kinds[each.is_measured]}" for each in card.overall)


def move_chart(cards: Sequence[CardMove], link: Callable[[CaseMove | CardMove], str]) -> tuple[pd.DataFrame, Spec]:
    """A row for each of these cards, which all have a mean: a dot for each case, and a bar at the mean."""
    rows: list[tuple[object, ...]] = []
    for card in cards:
        label = f"{card.title}: {overall_in_words(card)}"
        sized = sorted(((case.size, at) for at, case in enumerate(card.cases) if case.size is not None))
        for place, (size, at) in enumerate(sized):
            case, lane = card.cases[at], (place + LANES // 2) % LANES - LANES // 2
            kind, group = "predicted" if case.measured is None else "measured", GROUPS.get(case.effect)
            what = case.key.rpartition("@")[0]
            rows.append((label, what, 100 * size, kind, group or "neither", lane, link(case)))
        for mean in card.overall:
            kind = "measured" if mean.is_measured else "predicted"
            rows.append((label, f"Geometric mean of {mean.cases}", 100 * mean.change, kind, "", 0, link(card)))
    table = pd.DataFrame(rows, columns=["label", "what", "change", "kind", "group", "lane", "link"])
    spec = _move_spec(table)
    # A card's label leads where its first row does, so the means come first.
    return table.sort_values("group", kind="stable"), spec


def _move_spec(table: pd.DataFrame) -> Spec:
    low, high = min(1.15 * table["change"].min(), -5), max(1.15 * table["change"].max(), 5)
    x = number(
        "change",
        "Change of throughput (a dot is a case, a bar their mean)",
        scale={"type": "symlog", "constant": LINEAR_PERCENT, "domain": [low, high], "nice": False},
        axis={
            "values": [tick for tick in TICKS if low <= tick <= high],
            "labelExpr": "(datum.value > 0 ? '+' : '') + datum.value + '%'",
            "labelOverlap": "greedy",
        },
    )
    legend = {"orient": "top", "title": None, "symbolSize": 80}
    tips = [name("what", "Case"), number("change", "Throughput (%)", format="+.1f"), name("kind", "Figure")]
    colour = {"domain": list(COLOURS), "range": list(COLOURS.values())}
    kinds = [kind for kind in SHAPES if kind in set(table["kind"])]
    shape = {"domain": kinds, "range": [SHAPES[kind] for kind in kinds]}
    lane = {"expr": f"10 + {LANE_PIXELS} * datum.lane"}
    layers = [
        layer(
            {"type": "point", "size": DOT_SIZE, "filled": True, "opacity": 0.75, "yOffset": lane},
            "datum.group",
            x=x,
            color=name("group", scale=colour, legend=legend),
            shape=name(
                "kind", scale=shape, legend=legend | {"orient": "bottom", "symbolFillColor": GREY, "symbolSize": 80}
            ),
            tooltip=tips,
        ),
        layer(charts.in_bar_row("tick", color=INK, size=36, yOffset=10), "!datum.group", x=x, tooltip=tips),
    ]
    order = table["label"].unique().tolist()
    spec = charts.bar_rows(order, layers)
    spec["layer"][-1]["mark"] |= {"dy": -20, "fontWeight": 600}
    return spec | {"height": CARD_PIXELS * len(order)}


def move_table(history: History, cards: Sequence[CardMove]) -> pd.DataFrame:
    rows = []
    for card in cards:
        for case in card.cases:
            point, judgement = case.pair.point, case.judgement
            row: dict[str, object] = {"Case" if history.has_records else "Benchmark": point.case}
            names = {"Card": card.name * history.has_records, "Target": point.target, "Runner": point.machine}
            row |= {title: text or None for title, text in (names | {"Configuration": point.config}).items()}
            row |= {"Effect": case.effect.value, "Verdict": case.verdict or None}
            for title, side in zip(("Old", "New"), case.pair, strict=True):
                row[title] = own_figure(history, side)
                row[f"{title} unit"] = history.points["unit"].iat[side.row] if side else None
            change = judgement.change if judgement else case.measured
            row["Throughput (%)"] = None if change is None else 100 * change
            if judgement:
                row["99% interval"] = f"from {percent_range(judgement.interval)}" if judgement.interval else None
                row["Figure"], row["Timed"] = judgement.figure and judgement.figure.value, timed_together(case)
                row["Predicted (%)"] = judgement.predicted_change and 100 * judgement.predicted_change
            elif change is not None:
                row["New / old"] = 1 + change if point.series in history.rates else 1 / (1 + change)
            rows.append(row | {"Causes": " ".join(case.causes) or None})
    return pd.DataFrame(rows)


def timed_together(case: CaseMove) -> str:
    old, new = (case.judgement.old, case.judgement.new) if case.judgement else (None, None)
    if not (old and new and old.result.timing and new.result.timing):
        return "not timed"
    return "together" if were_timed_together(old, new) else "apart"
