"""One series over its commits: the figures that can be charted, and where each point lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...core.metrics import METRICS, TIME, kept_in
from ...core.text import percent, short
from ...history.changes import Change
from ...history.changes.decisions import Finding
from ...measure.stats import inverse
from ...targets import peak_gb_per_second, peak_tflops
from .catalogue import INPUT_BITS, Scope, as_dates, with_versions
from .findings import point_key

VALUE = "value"
PREDICTED = [metric.name for metric in kept_in("predicted")]
RATES = {
    "tflops": "TFLOPS",
    "bandwidth": "GB/s",
    "ratio": "Throughput against the baseline (ratio)",
    "peak": "Share of the GPU's peak (%)",
}
FOLLOWED = "followed"
# These do not vary from run to run, so each step of at least this size gets a label.
EXACT, LEAST_STEP = [metric.name for metric in kept_in("signals", "predicted")], 0.03
# Among fewer points than this, the eye compares two dots. Among more, it compares levels.
FEW_POINTS = 80
# A level is the median of at most this many points.
LEVEL_POINTS = 8
# A change's own size is its label if the line shows that size within this much.
AGREEMENT = 0.01


@dataclass(frozen=True)
class Timeline:
    scope: Scope
    series: str

    @cached_property
    def about(self) -> pd.Series:
        return self.scope.series.loc[[self.series]].iloc[0]

    @cached_property
    def points(self) -> pd.DataFrame:
        """Those that pass the filters. The followed line is in its order, and any other point after its forerunner."""
        span, line = self.scope.history.spans[self.series], self.scope.followed(self.series)
        rows = span.start + np.flatnonzero(self.scope.shown[span])
        by_row = np.argsort(line)
        forerunner = np.searchsorted(line[by_row], rows, "right") - 1
        place = np.where(forerunner >= 0, by_row[forerunner], -1)
        return self.scope.history.points.iloc[rows[np.argsort(place, kind="stable")]]

    @cached_property
    def findings(self) -> list[Finding]:
        """The latest first."""
        report = self.scope.report
        found: list[Finding] = [*report.changes, *report.notices]
        return sorted((each for each in found if each.series == self.series), key=lambda each: -each.rows[1])

    @property
    def changes(self) -> list[Change]:
        return [each for each in reversed(self.findings) if isinstance(each, Change)]

    @property
    def is_rate(self) -> bool:
        return self.series in self.scope.history.rates

    def title(self, metric: str) -> str:
        if metric in METRICS:
            return METRICS[metric].title
        unit = self.about["unit"]
        if metric == VALUE and self.is_rate:
            return unit if "is better" in unit.lower() else f"{unit} (higher is better)"
        return RATES.get(metric) or (TIME.title if unit == TIME.unit else f"Value ({unit})")

    def is_higher_better(self, metric: str) -> bool:
        return METRICS[metric].better == "higher" if metric in METRICS else metric != VALUE or self.is_rate

    def metrics(self) -> list[str]:
        """Those that have data, the most telling first."""
        rates = ["bandwidth", "tflops"] if self.points["bytes_moved"].notna().any() else ["tflops"]
        ordered = dict.fromkeys([*rates, "ratio", "peak", VALUE, *PREDICTED, *METRICS])
        found = [metric for metric in ordered if np.isfinite(self.values(metric)["y"]).any()]
        return found or [VALUE]

    @cached_property
    def keys(self) -> pd.Series:
        """For each point's row, a name that links can hold."""
        keys = pd.Series(map(point_key, self.points["commit"], self.points["file"]), self.points.index, object)
        if self.scope.history.has_records:
            return keys
        # Other tools time one commit many times.
        return keys.mask(keys.duplicated(keep=False), keys + "@" + (keys.groupby(keys).cumcount() + 1).astype(str))

    def table(self, metric: str) -> pd.DataFrame:
        """A row for each point that has this figure, or whose status says why it has none, with its labels."""
        points = self.points
        table = with_versions(points[["commit", "status"]].astype(str)).assign(**self.values(metric), row=points.index)
        table["date"] = as_dates(points["time"])
        table["model"] = points["model"].astype(str) if metric in PREDICTED else ""
        table["trace"] = self._traces()
        table["y"] = table["y"].where(np.isfinite(table["y"]) & table["status"].eq("ok"))
        is_repeated = table["status"].eq("unsupported") & table.duplicated(["commit", "status"], keep="last")
        is_kept = table["y"].notna() | (table["status"].ne("ok") & ~is_repeated)
        table = table[is_kept] if is_kept.any() else table
        steps = self._own_steps(table) if metric in EXACT else self._found_steps(table, metric)
        sizes = pd.Series({row: size for row, (size, _) in steps.items()}, table.index, float)
        return table.assign(
            position=np.arange(len(table)),
            step=pd.Series({row: percent(size) + words for row, (size, words) in steps.items()}, table.index, object),
            is_worse=(sizes < 0) == self.is_higher_better(metric),
            size=sizes.abs(),
            event=self._events(table, metric, sizes),
        ).fillna({"step": ""})

    def values(self, metric: str) -> dict[str, np.ndarray]:
        """The figure `y` of each point, between `low` and `high`, and the baseline's as `base`."""

        def column(name: str) -> np.ndarray:
            return self.points[name].to_numpy(float)

        if metric in METRICS or metric == "ratio":
            y = column("against_baseline") if metric == "ratio" else column(metric) * METRICS[metric].scale
            nothing = np.full(len(y), np.nan)
            return {"y": y, "low": nothing, "high": nothing, "base": y * 0 + 1 if metric == "ratio" else nothing}
        times = {"y": column("value"), "low": column("low"), "high": column("high"), "base": column("baseline")}
        if metric == VALUE and not self.is_rate:
            return times
        by_bytes = metric == "bandwidth" or (metric == "peak" and np.isfinite(column("bytes_moved")).any())
        work = 1 if metric == VALUE else column("bytes_moved") / 1e9 if by_bytes else column("flops") / 1e12
        if metric == "peak":
            machine = self.scope.history.machines.get(self.about["machine"])
            gpu, bits = machine and machine.gpu or "", INPUT_BITS.get(self.about["dtype"])  # noqa: RUF021
            work = 100 * work / ((peak_gb_per_second(gpu) if by_bytes else bits and peak_tflops(gpu, bits)) or np.nan)
        with np.errstate(divide="ignore"):
            return {part: work / seconds for part, seconds in times.items()}

    def _traces(self) -> pd.Series:
        """Which line joins each point. Those of an older version of the kernel are on none, and go by their run."""
        traces = self.points["file"].astype(str)
        for number, line in enumerate(self.scope.layout.lines(self.series)):
            traces[traces.index.isin(line.rows[line.has_fork :])] = f"line {number}" if number else FOLLOWED
        return traces

    def _own_steps(self, table: pd.DataFrame) -> dict[int, tuple[float, str]]:
        drawn = table.dropna(subset="y")
        before = drawn.groupby(["trace", "model"])["y"].shift()
        steps = (drawn["y"] / before - 1)[before > 0]
        return {row: (size, "") for row, size in zip(steps.index, steps, strict=True) if abs(size) >= LEAST_STEP}

    def _found_steps(self, table: pd.DataFrame, metric: str) -> dict[int, tuple[float, str]]:
        """A label is the change of what the line shows, so it is read from the line wherever the two would differ."""
        drawn, steps = table.dropna(subset="y"), {}
        y, traces = drawn["y"].to_numpy(), drawn["trace"].to_numpy()
        place_of = {row: place for place, row in enumerate(drawn.index)}
        placed = [(c, place_of[c.rows[0]], place_of[c.rows[1]]) for c in self.changes if place_of.keys() >= {*c.rows}]
        ends = {0, len(y), *(place for _, before, after in placed for place in (before + 1, after))}
        for change, before, after in placed:
            reach = 1 if change.paired and len(y) < FEW_POINTS else LEVEL_POINTS
            start = max(before + 1 - reach, *(end for end in ends if end <= before))
            stop = min(after + reach, *(end for end in ends if end > after))
            old, new = (
                float(np.median(y[part][traces[part] == traces[place]]))
                for part, place in ((slice(start, before + 1), before), (slice(after, stop), after))
            )
            own = change.change if self.is_higher_better(metric) else inverse(change.change)
            size = new / old - 1 if old else 0
            if metric not in METRICS and abs(size - own) <= AGREEMENT and size * own > 0 and not change.lacks_sustained:
                size = own
            steps[change.rows[1]] = size, " creep" * (change.kind == "creep")
        return {row: step for row, step in steps.items() if round(step[0], 3)}

    def _events(self, table: pd.DataFrame, metric: str, sizes: pd.Series) -> pd.Series:
        events = pd.Series("", table.index, object)
        line = self.points[["source_hash", "commit", "time"]].loc[table.index[table["trace"] == FOLLOWED]]
        source, commit = (line[column].cat.codes.to_numpy() for column in ("source_hash", "commit"))
        is_known, time = line["source_hash"].ne("").to_numpy(), line["time"].to_numpy()
        edited = (source[1:] != source[:-1]) & is_known[1:] & is_known[:-1] & (time[1:] != time[:-1])
        # Source that differs only by Triton release comes back to what it was within one commit's points.
        first_seen = ~pd.Series(source).duplicated().to_numpy()[1:] | (commit[1:] != commit[:-1])
        events[line.index[1:][edited & first_seen]] = "kernel changed"
        models = table["model"][table["y"].notna() & table["trace"].eq(FOLLOWED)]
        events[models.index[1:][models.to_numpy()[1:] != models.to_numpy()[:-1]]] = "model changed"
        for change in (change for change in self.changes if change.rows[1] in table.index):
            is_own_size = sizes[change.rows[1]] in (change.change, inverse(change.change))
            if change.cause == "machine":
                events[change.rows[1]] = "machine changed"
            elif change.line_change is not None and not is_own_size and metric not in (*METRICS, "ratio"):
                events[change.rows[1]] = "machine moved the line"
        return events


def describe_key(key: str) -> str:
    commit, _, record = key.partition("@")
    if record.isdigit():
        return f"{short(commit)} (run {record})"
    when = f" ({record[:4]}-{record[4:6]}-{record[6:8]} {record[9:11]}:{record[11:13]})" if record[:8].isdigit() else ""
    return short(commit) + when
