"""Is each runner alive and steady?"""

import time
from collections.abc import Iterator, Sequence

import pandas as pd

from ...core.metrics import METRICS
from ...core.text import counted
from ...history import History
from ..views import charts
from ..views.catalogue import Scope, as_dates
from ..views.charts import BLUE, GREEN, GREY, RED, Spec, layer, name, number
from ..views.links import link
from ..views.runners import CONDITIONS, HEALTHY, Checkup, checkups, runs_of, runs_table
from .blocks import Answer, Beside, Block, Cell, Chart, Command, Data, Heading, Paragraph, Rows
from .visit import Visit

CHARTED_RUNS = 100


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    if not (found := checkups(scope)):
        yield Answer("This history was written by another tool, and says nothing about the health of its machines.")
        return
    history, names = scope.history, ["", *(each.machine for each in found)]
    machine = visit.choose("Runner", "runner", names, show=lambda each: each or "All runners", is_exported=True)
    found = [each for each in found if machine in ("", each.machine)]
    is_unwell = any(each.status != HEALTHY for each in found)
    runs = runs_of(history, CHARTED_RUNS)
    runs = runs[runs["machine"].isin([each.machine for each in found])]
    yield Answer(_in_a_sentence(found), "warn" if is_unwell else "good")
    yield _runs_chart(runs, found)
    yield Paragraph(f"The chart shows a runner's last {CHARTED_RUNS} runs. No filter applies to this page.", "quiet")
    yield status_rows(history, found)
    if is_unwell:
        yield Paragraph("To find out what is amiss with a runner, run this on it:")
        yield Command("flopwatch doctor")
    if len(found) == 1:
        yield from _conditions(history, found[0].machine, runs)
    yield Data("Every run, as a table", "runners", lambda: runs_table(history))


def _in_a_sentence(found: Sequence[Checkup]) -> str:
    unwell = [each for each in found if each.status != HEALTHY]
    if not unwell:
        return f"{found[0].machine} is healthy." if len(found) == 1 else f"All {len(found)} runners are healthy."
    share = f"{len(unwell)} of {counted(len(found), 'runner')} {'needs' if len(unwell) == 1 else 'need'} attention. "
    return f"{share * (len(found) > 1)}{unwell[0].machine} is {unwell[0].status}. {unwell[0].reasons[0]}"


def status_rows(history: History, found: Sequence[Checkup]) -> Rows:
    def row(each: Checkup, date: str) -> list[Cell | str]:
        return [
            Cell(each.machine, _link(each.machine), remark=history.machines[each.machine].gpu or "no GPU"),
            Cell(each.status, tone="good" if each.status == HEALTHY else "bad"),
            " ".join(each.reasons),
            date,
        ]

    dates = as_dates(pd.Series([each.last_run for each in found]))
    return Rows(["Runner", "Status", "Why", "Last run (UTC)"], list(map(row, found, dates)))


def _link(machine: str) -> str:
    return link("runners", {"runner": machine})


def _time_axis(**scale: object) -> Spec:
    axis = {"tickCount": 6, "labelOverlap": True, "grid": False}
    return {"field": "at", "type": "temporal", "title": None, "scale": {"type": "utc", **scale}, "axis": axis}


def _runs_chart(runs: pd.DataFrame, found: Sequence[Checkup]) -> Chart:
    labels = {each.machine: f"{each.machine}: {each.status}" for each in found}
    now = 1000 * max(time.time(), runs["time"].max())
    rows = runs[["machine", "status", "cases", "broken"]].assign(
        label=runs["machine"].map(labels),
        link=runs["machine"].map(_link),
        at=1000 * runs["time"],
        now=now,
        date=as_dates(runs["time"]),
        kind=runs["status"].eq(HEALTHY).map({True: "Healthy run", False: "Unwell run"}),
    )
    key = {"domain": ["Healthy run", "Unwell run"]}
    legend = {"orient": "top", "title": None}
    x = _time_axis(padding=8) | {"title": "Time of the run (UTC), up to now"}
    marks = layer(
        charts.in_bar_row("point", filled=True, size=80, opacity=1),
        x=x,
        color=name("kind", scale=key | {"range": [GREEN, RED]}, legend=legend),
        shape=name("kind", scale=key | {"range": ["circle", "triangle-down"]}, legend=legend),
        tooltip=[name("date", "Run"), name("status", "Status"), name("cases", "Cases"), name("broken", "Broken")],
    )
    track = layer(charts.in_bar_row("rule", color=GREY, opacity=0.5), x=x | {"aggregate": "max"}, x2={"datum": now})
    return Chart(rows, charts.bar_rows(list(labels.values()), [track, marks]), "Each runner's runs over time")


def _conditions(history: History, machine: str, runs: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Software, clock, power and noise")
    if software := history.machines[machine].software:
        yield Paragraph(f"Its last run used {', '.join(map(' '.join, software.items()))}.")
    if measured := [column for column in CONDITIONS if runs[column].notna().any()]:
        yield Paragraph("A point is the median over a run's timings, so it also depends on which cases ran.", "quiet")
        yield Beside([[_condition_chart(runs, column)] for column in measured])
    else:
        yield Paragraph("It has timed nothing, so its clock, power and noise are not known.")


def _condition_chart(runs: pd.DataFrame, column: str) -> Chart:
    metric = METRICS[column]
    rows = pd.DataFrame({"at": 1000 * runs["time"], "y": runs[column] * metric.scale, "date": as_dates(runs["time"])})
    spec = layer(
        {"type": "circle", "size": 60, "color": BLUE},
        x=_time_axis(padding=12),
        y=number("y", metric.title, scale={"zero": column == "noise"}),
        tooltip=[name("date", "Run"), number("y", metric.title, format=".4~g")],
    )
    return Chart(rows.dropna(), spec | {"height": 180}, f"{metric.title} of each run")
