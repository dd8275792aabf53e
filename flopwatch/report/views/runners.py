"""How each runner is doing. No filter applies here, since a filter must never hide a dead runner."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.metrics import METRICS, kept_in
from ...core.schema import POWER
from ...core.text import counted, percent, short
from ...history import History
from ...history.changes import Change
from ...history.changes.notices import DAY_SECONDS, MISSED_RUNS
from .catalogue import Scope, as_dates
from .effects import BROKEN

# Energy tells of a case, and not of the runner.
CONDITIONS = [metric.name for metric in kept_in("timing") if metric.name != "joules"]
HEALTHY = "healthy"
# Worst first.
STATUSES = ("silent", "failing", "not timing", "throttled", "disturbed", "slowed", "noisy", HEALTHY)
# A run is failing when this share of its cases is wrong or failed, and otherwise unwell when this share of timings is.
FAILING_SHARE, UNWELL_SHARE = 0.5, 0.25
# A run is noisy when its noise is this many times the runner's usual noise, and at least this much.
NOISY_FACTOR, LEAST_NOISE = 3, 0.005
STATUS_RUNS = 12


class Checkup(NamedTuple):
    machine: str
    status: str
    # Sentences, one for each thing that is amiss.
    reasons: list[str]
    last_run: float


def runs_of(history: History, latest: int | None = None) -> pd.DataFrame:
    """A row for each runner's `latest` runs, oldest first: its counts, the medians of its timings, and its status."""
    codes, times = history.points["machine"].cat.codes.to_numpy(), history.points["time"].to_numpy()
    since = np.full(len(history.points["machine"].cat.categories), -np.inf)
    for code in pd.unique(codes) if latest else ():
        since[code] = np.sort(pd.unique(times[codes == code]))[-latest:][0]  # type: ignore[operator]
    columns = ["machine", "time", "status", "marks", "throttling", "value", *CONDITIONS]
    points = history.points[columns].iloc[np.flatnonzero(times >= since[codes])]
    counts = pd.DataFrame(
        {
            "cases": points["status"] != "unsupported",
            "broken": points["status"].isin(BROKEN),
            "timed": points["value"] > 0,
            "throttled": _has(points["marks"], "throttled") | _has(points["throttling"], other_than=POWER),
            "disturbed": _has(points["marks"], "busy", "unsettled"),
        }
    )
    by_run = [points["machine"], points["time"]]
    medians = points[CONDITIONS].groupby(by_run, observed=True).median()
    runs = counts.groupby(by_run, observed=True).sum().join(medians).reset_index().astype({"machine": str})
    return runs.assign(status=_statuses(runs))


def checkups(scope: Scope, now: float | None = None) -> list[Checkup]:
    """Worst first. Other projects' dates are those of commits, and say nothing of a runner."""
    if not scope.history.has_records:
        return []
    found = []
    for machine, runs in runs_of(scope.history, STATUS_RUNS).groupby("machine"):
        amiss = dict(_amiss(scope, str(machine), runs, now or time.time()))
        status = min(amiss, key=STATUSES.index, default=HEALTHY)
        found.append(Checkup(str(machine), status, list(amiss.values()), runs["time"].iat[-1]))
    return sorted(found, key=lambda each: (STATUSES.index(each.status), each.last_run))


def runs_table(history: History) -> pd.DataFrame:
    runs = runs_of(history)
    counts = {name.title(): runs[name] for name in ("status", "cases", "broken", "timed", "throttled", "disturbed")}
    medians = {METRICS[name].title: runs[name] * METRICS[name].scale for name in CONDITIONS}
    return pd.DataFrame({"Runner": runs["machine"], "Time (UTC)": as_dates(runs["time"]), **counts, **medians})


def _has(column: pd.Series, *words: str, other_than: str | None = None) -> np.ndarray:
    """For each row, whether it holds one of these words, or any but that one."""
    held = [set(text.split()) for text in column.cat.categories]
    has = [bool(each - {other_than} if other_than else each.intersection(words)) for each in held]
    return np.array(has)[column.cat.codes]


def _statuses(runs: pd.DataFrame) -> np.ndarray:
    timed, by_machine = runs["timed"].clip(lower=1), runs.groupby("machine")
    rules = {
        "failing": runs["broken"] > FAILING_SHARE * runs["cases"],
        "not timing": (runs["timed"] == 0) & (by_machine["timed"].cummax() > 0),
        "throttled": runs["throttled"] >= UNWELL_SHARE * timed,
        "disturbed": runs["disturbed"] >= UNWELL_SHARE * timed,
        "noisy": runs["noise"] > np.maximum(NOISY_FACTOR * by_machine["noise"].transform("median"), LEAST_NOISE),
    }
    return np.select(list(rules.values()), list(rules), HEALTHY)


def _amiss(scope: Scope, machine: str, runs: pd.DataFrame, now: float) -> Iterator[tuple[str, str]]:
    last, usual_gap = runs.iloc[-1], runs["time"].diff().median() if len(runs) > 1 else 0
    if now - last["time"] >= max(MISSED_RUNS * DAY_SECONDS, 2 * usual_gap):
        yield "silent", f"It last ran {counted(int((now - last['time']) // DAY_SECONDS), 'day')} ago."
    timings = counted(last["timed"], "timing")
    reasons = {
        "failing": f"In its last run, {last['broken']} of {counted(last['cases'], 'case')} failed or were wrong.",
        "not timing": "Its last run timed nothing, though earlier runs did.",
        "throttled": f"In its last run, a limit other than power slowed {last['throttled']} of {timings}.",
        "disturbed": f"In its last run, the GPU was busy or had not settled in {last['disturbed']} of {timings}.",
        "noisy": f"The noise of its last run was {last['noise']:.2%}, against a usual {runs['noise'].median():.2%}.",
    }
    if last["status"] != HEALTHY:
        yield last["status"], reasons[last["status"]]
    if losses := _own_losses(scope, machine):
        worst = min(losses, key=lambda change: change.change)
        yield (
            "slowed",
            f"The same code has become slower on it in {counted(len(losses), 'series')}, "
            f"at worst by {percent(worst.change)} from Triton {short(worst.at)} on.",
        )


def _own_losses(scope: Scope, machine: str) -> list[Change]:
    machines = scope.history.points["machine"].array
    return [c for c in scope.whole_report.open_losses if c.cause == "machine" and machines[c.rows[1]] == machine]
