"""One series over its commits, and what is known about one of its points."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from ...compare.rules import Rules
from ...core.metrics import METRICS, TIME, kept_in
from ...core.text import short
from ...history import History
from ...history.changes import Change, explain
from ...measure.stats import inverse
from ...store.side import Side
from ...store.triage import is_web_address
from ...targets import peak_gb_per_second, peak_tflops
from ...tritons.tools import UPSTREAM
from ..commands import selecting
from ..verdicts import sentences
from . import charts
from .catalogue import INPUT_BITS, Scope, with_versions
from .charts import BLUE, GREY, ORANGE, RED, Spec, keyed, layer, name, number

VALUE = "value"
PREDICTED = [metric.name for metric in kept_in("predicted")]
UPRIGHT = {"angle": 270, "align": "left", "dx": 4}
RATES = {
    "tflops": "TFLOPS",
    "bandwidth": "GB/s",
    "ratio": "Throughput against the baseline (ratio)",
    "peak": "Share of the GPU's peak (%)",
}


class Timeline:
    def __init__(self, scope: Scope, series: str) -> None:
        self.scope, self.about = scope, scope.series.loc[series]
        span = scope.history.spans[series]
        self.points = scope.history.points.iloc[span][scope.shown[span]]
        self.changes = [change for change in scope.report.changes if change.series == series]
        self.is_rate = series in scope.history.rates

    def title(self, metric: str) -> str:
        if metric in METRICS:
            return METRICS[metric].title
        unit = self.about["unit"]
        if metric == VALUE and self.is_rate:
            return unit if "is better" in unit.lower() else f"{unit} (higher is better)"
        return RATES.get(metric) or (TIME.title if unit == TIME.unit else f"Value ({unit})")

    def metrics(self) -> list[str]:
        """Those that have data, the most telling first."""
        rates = ["bandwidth", "tflops"] if self.points["bytes_moved"].notna().any() else ["tflops"]
        ordered = dict.fromkeys([*rates, "ratio", "peak", VALUE, *PREDICTED, *METRICS])
        found = [metric for metric in ordered if self._values(metric)["y"].notna().any()]
        return found or [VALUE]

    def keys(self) -> dict[str, int]:
        """A name for each point that links can hold, and its row."""
        pairs = zip(self.points["commit"], self.points["file"], strict=True)
        keys = pd.Series([f"{commit}@{Path(file).stem}" if file else commit for commit, file in pairs])
        if not self.scope.history.has_records:
            # Other tools time one commit many times.
            keys = keys.mask(keys.duplicated(keep=False), keys + "@" + (keys.groupby(keys).cumcount() + 1).astype(str))
        return dict(zip(keys, self.points.index, strict=True))

    def table(self, metric: str) -> pd.DataFrame:
        points = self.points[["commit", "status", "time"]].astype({"commit": str, "status": str})
        table = with_versions(points).assign(**self._values(metric), row=points.index)
        # In other projects' data a commit may be timed for weeks while its Triton moves, so each run has a place.
        places = table["commit" if self.scope.history.has_records else "row"]
        table["position"] = pd.factorize(places)[0]
        table["is_last"] = ~places.duplicated(keep="last")
        table["date"] = pd.to_datetime(table["time"], unit="s").dt.strftime("%Y-%m-%d %H:%M")
        source, commit, time = (self.points[column].to_numpy() for column in ("source_hash", "commit", "time"))
        edited = (source[1:] != source[:-1]) & (source[1:] != "") & (source[:-1] != "") & (time[1:] != time[:-1])
        # Source that differs only by Triton release comes back to what it was within one commit's points.
        first_seen = ~pd.Series(source).duplicated().to_numpy()[1:] | (commit[1:] != commit[:-1])
        table["event"] = np.where(np.append(False, edited & first_seen), "kernel changed", "")[: len(table)]
        table["step"] = ""
        for change in (change for change in self.changes if change.rows[1] in table.index):
            table.loc[change.rows[1], "step"] = _label(change, metric, self.is_rate) + " creep" * (
                change.kind == "creep"
            )
            if change.cause == "machine":
                table.loc[change.rows[1], "event"] = "machine changed"
            elif change.line_change is not None and metric not in (*METRICS, "ratio"):
                table.loc[change.rows[1], "event"] = "machine moved the line"
        table["model"] = self.points["model"].astype(str) if metric in PREDICTED else ""
        if metric in PREDICTED:
            # The line joins a commit's last prediction only to those of the same version of the model.
            ranked = table.sort_values("y", key=pd.Series.notna, kind="stable")
            table["is_last"] = ~ranked["commit"].duplicated(keep="last")
            models = table["model"][table["is_last"] & table["y"].notna()]
            table.loc[models.index[1:][models.to_numpy()[1:] != models.to_numpy()[:-1]], "event"] = "model changed"
        return table.drop(columns=["time"])

    def chart(self, table: pd.DataFrame, metric: str, selected: int | None = None) -> Spec:
        key = {self.about["kernel"][-60:]: BLUE} | (
            {"vendor baseline (dashed)": ORANGE} if table["base"].notna().any() else {}
        )
        ours, theirs = (keyed(title, key) for title in [*key, *key][:2])
        y = number("y", self.title(metric), scale={"zero": metric in METRICS, "padding": 24}, axis={"format": ",.6~g"})
        tips = [
            name("version", "Version"),
            number("y", self.title(metric), format=".4~g"),
            name("date", "Date"),
            name("status"),
        ]
        line = {"type": "line", "invalid": "break-paths-filter-domains"}
        dots = layer(
            {"type": "circle", "size": 90 if len(table) < 80 else 22, "opacity": 1}, y=y, color=ours, tooltip=tips
        )
        top = {"type": "text", "align": "left", "dx": 4, "baseline": "top"}
        marks = table["step"].ne("").sum() <= charts.MAX_TICKS
        return {
            "height": 380,
            "encoding": {"x": charts.positions(table["version"][table["is_last"]].tolist(), self._axis_title)},
            "layer": [
                layer({"type": "rule", "color": RED, "opacity": 0.5}, "datum.step"),
                layer(top | {"y": 0, "color": RED, "opacity": int(marks)}, "datum.step", text=name("step")),
                layer({"type": "rule", "color": GREY, "strokeDash": [2, 3]}, "datum.event"),
                layer(top | {"y": 16, "color": GREY}, "datum.event", text=name("event")),
                layer(line | {"strokeDash": [6, 4]}, "datum.is_last", y=y | {"field": "base"}, color=theirs),
                layer({"type": "rule", "opacity": 0.6}, y=y | {"field": "low"}, y2={"field": "high"}, color=ours),
                layer(line, "datum.is_last", y=y, color=ours, detail=name("model")),
                layer(
                    {"type": "text", "y": "height", "color": RED} | ({"dy": -8} if len(table) < 12 else UPRIGHT),
                    "datum.status != 'ok'",
                    text=name("status"),
                ),
                layer(
                    {"type": "point", "size": 340, "color": GREY},
                    f"datum.row == {-1 if selected is None else selected}",
                    y=y,
                ),
                dots | {"params": [{"name": "picked", "select": {"type": "point", "fields": ["row"]}}]},
            ],
        }

    @property
    def _axis_title(self) -> str:
        return "Triton, in commit order" if self.scope.history.has_records else "Commit, in order"

    def _values(self, metric: str) -> dict[str, pd.Series]:
        points = self.points
        nothing = pd.Series(np.nan, points.index)
        if metric in METRICS or metric == "ratio":
            y = points["against_baseline"] if metric == "ratio" else points[metric] * METRICS[metric].scale
            return {"y": y, "low": nothing, "high": nothing, "base": y * 0 + 1 if metric == "ratio" else nothing}
        times = {"y": points["value"], "low": points["low"], "high": points["high"], "base": points["baseline"]}
        if metric == VALUE:
            return {part: 1 / value for part, value in times.items()} if self.is_rate else times
        by_bytes = metric == "bandwidth" or (metric == "peak" and points["bytes_moved"].notna().any())
        work = points["bytes_moved"] / 1e9 if by_bytes else points["flops"] / 1e12
        if metric == "peak":
            machine = self.scope.history.machines.get(self.about["machine"])
            gpu, bits = machine and machine.gpu or "", INPUT_BITS.get(self.about["dtype"])  # noqa: RUF021
            work = 100 * work / ((peak_gb_per_second(gpu) if by_bytes else bits and peak_tflops(gpu, bits)) or np.nan)
        return {part: work / seconds for part, seconds in times.items()}


def _label(change: Change, metric: str, is_rate: bool) -> str:
    """The same kind of figure as the line that it stands beside."""
    if metric in METRICS:
        return "slower" if change.change < 0 else "faster"
    return replace(change, change=inverse(change.change)).size if metric == VALUE and not is_rate else change.size


@dataclass(frozen=True)
class Detail:
    commit: str
    subject: str | None
    url: str | None
    change: Change | None
    # Why it differs from the point before, or why it has no time.
    sentences: list[str]
    side: Side | None
    command: str | None
    diff: str = ""


def detail(timeline: Timeline, row: int) -> Detail:
    history, points = timeline.scope.history, timeline.points
    commit = points.at[row, "commit"]
    # A commit that was timed again still bears its change.
    here = [c for c in timeline.changes if c.rows[1] == row] or [
        c for c in timeline.changes if (c.until or c.at) == commit
    ]
    change = next(iter(here), None)
    sound = points.index[(points.index < row) & (points["commit"] != commit) & (points["status"] == "ok")]
    before = change.rows[0] if change else sound[-1] if len(sound) else None
    sides = history.sides([row] if before is None else [before, row])
    side, triton = sides.get(row), history.tritons.get(commit)
    judgement = (
        explain(history, change)
        if change
        else Rules().judge(sides.get(before), side)
        if before is not None and side
        else None
    )
    said = [*filter(None, [side and side.result.status != "ok" and side.result.reason])] or (
        sentences(judgement) if judgement else []
    )
    good = history.points.at[before, "commit"] if before is not None else commit
    command = None
    if side and good != commit:
        suite = ["--suite", side.suite] if side.suite else []
        command = shlex.join(["flopwatch", "bisect", "--good", good, "--bad", commit, *selecting(side.result), *suite])
    diff = judgement.loop_diff() if judgement else ""
    return Detail(
        commit,
        triton.subject if triton else None,
        commit_url(history, commit),
        change,
        list(map(str, said)),
        side,
        command,
        diff,
    )


def commit_url(history: History, commit: str) -> str | None:
    triton = history.tritons.get(commit)
    url = triton and (f"{UPSTREAM}/releases/tag/v{triton.name}" if triton.kind == "release" else triton.url)
    return url if url and is_web_address(url) else None


def samples_chart(side: Side) -> tuple[pd.DataFrame, Spec]:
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
    return pd.DataFrame(rows, columns=["kind", "sample", "microseconds"]), spec | {"height": 240}


def describe_key(key: str) -> str:
    commit, _, record = key.partition("@")
    if record.isdigit():
        return f"{short(commit)} (run {record})"
    when = f" ({record[:4]}-{record[4:6]}-{record[6:8]} {record[9:11]}:{record[11:13]})" if record[:8].isdigit() else ""
    return short(commit) + when
