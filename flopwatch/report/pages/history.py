"""How did one series move, and why?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...core.metrics import METRICS
from ...core.text import counted, duration
from ...history.changes import Change, Report
from ...history.changes.decisions import Finding
from ..views.catalogue import Scope
from ..views.findings import attention, cause_of, in_brief, is_gain, loss_today, point_link, version_name
from ..views.links import history_link
from ..views.speed import figure
from ..views.timeline import FEW_POINTS, PREDICTED, RATES, VALUE, Timeline, describe_key
from .blocks import Answer, Block, Cell, Data, Heading, Paragraph, Rows
from .finding_rows import MAX_ROWS, story_cells, tone_of
from .history_chart import history_chart
from .history_point import story
from .visit import Visit

MAX_POINTS = 1000
# The static site cannot select a point, so it tells the story of this many findings.
STORIES = 10


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    names = _names(scope)
    if visit.is_static and not visit.given("series"):
        yield from _contents(scope, names)
        return
    worst = next((finding.series for finding in attention(scope.report).ranked), None)
    labels = scope.series["label"].to_dict()
    timeline = Timeline(scope, visit.choose("Series", "series", names, worst, labels.__getitem__, ("metric", "at")))
    metric = visit.choose("Show", "metric", timeline.metrics(), show=timeline.title)
    still_open = _open_findings(timeline)
    rows = dict(zip(timeline.keys, timeline.keys.index, strict=True))
    default = timeline.keys[still_open[0].rows[1] if still_open else _latest(timeline)]
    row = rows[visit.choose("Point", "at", list(rows), default, describe_key)]

    whole = timeline.table(metric)
    table = _around(whole, timeline.points.index.get_indexer([row])[0] * len(whole) // len(rows))
    yield _answer(timeline, still_open)
    yield history_chart(timeline, table, metric, None if visit.is_static else row)
    yield Paragraph(_caption(timeline, metric, whole), "quiet")
    told = [
        *(each.rows[1] for each in still_open),
        *_wrong_rows(timeline)[-1:],
        *(f.rows[1] for f in timeline.findings),
    ]
    for each in list(dict.fromkeys(told))[:STORIES] if told and visit.is_static else [row]:
        yield from story(timeline, each, with_samples=not visit.is_static)
    if len(timeline.findings) > 1:
        yield Heading("All findings in this series")
        yield _findings(timeline)
    titles = {"commit": "Commit", "date": "Date", "status": "Status", "y": timeline.title(metric), "base": "Baseline"}
    yield Data("The points, as a table", "history", lambda: whole[list(titles)].rename(columns=titles))


def latest_value(timeline: Timeline, metric: str) -> float:
    """Of the newest point of the followed line."""
    return float(timeline.values(metric)["y"][timeline.points.index.get_indexer([_latest(timeline)])[0]])


def _names(scope: Scope) -> list[str]:
    """Of the series that have a point among the dates. Timed ones come first."""
    ordered = scope.series.sort_values("timed", ascending=False, kind="stable").index
    return [name for name in ordered if scope.shown[scope.history.spans[name]].any()]


def _contents(scope: Scope, names: list[str]) -> Iterator[Block]:
    worst = {finding.series: finding for finding in reversed(attention(scope.report).ranked)}
    status = scope.history.points["status"].array

    def row(name: str) -> list[Cell | str]:
        finding = worst.get(name)
        today = Cell(in_brief(finding), tone=tone_of(finding)) if finding else Cell(status[scope.now[name]])
        return [Cell(scope.label(name), history_link(name)), today]

    yield Answer(
        f"Of {counted(len(names), 'series')}, {len(worst):,} have an open finding. Each has a page of its own."
    )
    yield Rows(["Series", "Today"], [row(name) for name in sorted(names, key=lambda n: n not in worst)], len(names))


def _open_findings(timeline: Timeline) -> list[Finding]:
    changes = timeline.changes
    return attention(Report(changes, [each for each in timeline.findings if not isinstance(each, Change)])).ranked


def _latest(timeline: Timeline) -> int:
    rows = timeline.points.index
    followed = rows[rows.isin(timeline.scope.followed(timeline.series))]
    return int((followed if len(followed) else rows)[-1])


def _wrong_rows(timeline: Timeline) -> list[int]:
    return timeline.points.index[timeline.points["status"] == "wrong"].tolist()


def _around(table: pd.DataFrame, place: int) -> pd.DataFrame:
    start = max(0, min(place - MAX_POINTS // 2, len(table) - MAX_POINTS))
    window = table.iloc[start : start + MAX_POINTS]
    return window.assign(position=np.arange(len(window)))


def _answer(timeline: Timeline, still_open: list[Finding]) -> Answer:
    history, row = timeline.scope.history, _latest(timeline)
    under = version_name(history, timeline.points["commit"][row])
    today = f"{timeline.about['label']} {_today(timeline, row)} {'under' if history.has_records else 'at'} {under}."
    if not still_open:
        losses = sum(isinstance(each, Change) and not is_gain(each) for each in timeline.findings)
        is_sound = timeline.points["status"][row] == "ok"
        rest = "No loss is open." if losses else "No loss was found." * is_sound
        if is_sound and (wrong := _wrong_rows(timeline)):
            rest += f" It was last wrong under {version_name(history, timeline.points['commit'][wrong[-1]])}."
        return Answer(f"{today} {rest}".strip(), "good" if is_sound else "plain")
    worst, more = still_open[0], len(still_open) - 1
    others = f" {counted(more, 'more finding')} {'is' if more == 1 else 'are'} open." * bool(more)
    return Answer(f"{today} {_told(worst, version_name(history, worst.at))}{others}", tone_of(worst))


def _told(finding: Finding, version: str) -> str:
    if isinstance(finding, Change):
        cause = f", when {cause_of(finding)}" * bool(cause_of(finding))
        left = f", and {-loss_today(finding):.1%} of that is left" * (in_brief(finding) != finding.size)
        return f"It lost {finding.size.removeprefix('-')} in throughput at {version}{cause}{left}."
    if finding.predicted_loss:
        return f"It is predicted to have lost {-finding.predicted_loss:.1%} in throughput at {version}."
    if finding.kind == "suspect":
        return f"Its code has looked worse since {version}."
    return f"It has been {'failing' if finding.kind == 'failed' else finding.kind} since {version}."


def _today(timeline: Timeline, row: int) -> str:
    if (status := timeline.points["status"][row]) != "ok":
        return "fails" if status == "failed" else f"is {status}"
    metric = next((each for each in timeline.metrics() if each not in ("ratio", "peak")), VALUE)
    if not np.isfinite(value := latest_value(timeline, metric)) or (metric in METRICS and metric not in PREDICTED):
        return "was not timed"
    if metric in PREDICTED:
        return f"was not timed, and is predicted to take {value:,.0f} cycles"
    unit, ratio = timeline.about["unit"], latest_value(timeline, "ratio")
    if metric != VALUE:
        said = f"runs at {figure(value)} {timeline.title(metric)}"
    else:
        said = (
            f"takes {duration(value)}"
            if unit == "seconds" and not timeline.is_rate
            else f"is at {figure(value)} {unit}"
        )
    return said.strip() + f" ({ratio:.0%} of the vendor's baseline)" * bool(np.isfinite(ratio))


def _caption(timeline: Timeline, metric: str, table: pd.DataFrame) -> str:
    better = "Higher" if timeline.is_higher_better(metric) else "Lower"
    bars = "Bars are 99% intervals." if timeline.scope.history.has_records else "Bars are the tool's own spread."
    said = {
        f"{better} is better. A percentage is the change of what the line shows.": True,
        "The text below gives the size that one run of both sides measured, which can differ.": any(
            change.paired and table["step"].get(change.rows[1], change.size) != change.size
            for change in timeline.changes
            if metric in RATES
        ),
        bars: len(table) < FEW_POINTS and table["low"].notna().any(),
        "Throughput moves less than cycles, since a GPU's clock adapts to its load.": metric == "predicted_cycles",
        "A grey mark at the foot means that the case is not supported there.": table["status"].eq("unsupported").any(),
        f"The chart shows {MAX_POINTS:,} of {len(table):,} points, around the selected one.": len(table) > MAX_POINTS,
    }
    return " ".join(sentence for sentence, applies in said.items() if applies)


def _findings(timeline: Timeline) -> Rows:
    history = timeline.scope.history

    def row(finding: Finding) -> list[Cell]:
        what, since, why = story_cells(history, finding)
        return [since._replace(link=point_link(history, finding.rows[1])), what, why]

    return Rows(["Since", "Finding", "Why"], [row(finding) for finding in timeline.findings[:MAX_ROWS]])
