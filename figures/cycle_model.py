"""The cycle model against AMD's published figures and real thread traces, and what it costs.

The folder holds `tutorial`, a checkout of ROCm/gfx950-gluon-tutorials from pin v2.3 on, and `traces`, with a folder for
each thread trace. amd_kernels.csv has the tutorial's figures for the binaries that Triton 3.9.0 makes of it.
"""

import csv
import dataclasses
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import typer
from msgspec.structs import replace

from flopwatch.build.builds import Build
from flopwatch.build.recipe import Launch
from flopwatch.core.schema import Prediction
from flopwatch.core.settings import Config
from flopwatch.measure.profilers.thread_traces import CODE_FILE, read_thread_traces
from flopwatch.measure.profilers.trace_figures import measure_trace, predict_trace
from flopwatch.pipeline import Pipeline
from flopwatch.pipeline.executors.executor import Limits
from flopwatch.pipeline.project import Project
from flopwatch.predict import MODEL, jobs, throughput_change
from flopwatch.suites.selection import Selection
from flopwatch.targets import TARGETS

HERE = Path(__file__).parent
FLAGGED = Config("trackers", plugins=(str(HERE / "trackers_flag.py"),))
# A published change from the first size on must have the right sign. Below the second, its size is judged too.
SIGNED, SIZED = 0.05, 0.15
# The tutorial's GB/s for its skinny GEMM, by workgroups. Two constants of the model come from the first and the last.
SKINNY = "gemm/memory_bound/fp16/32x65536x8192"
BANDWIDTHS = {32: 1529, 64: 2864, 96: 4067, 128: 4580, 160: 4828, 192: 5628, 224: 6198, 256: 6442}


class Row(NamedTuple):
    name: str
    kind: str
    is_held_out: bool
    predicted: float
    true: float

    @property
    def error(self) -> float:
        return self.predicted / self.true - 1

    @property
    def points(self) -> float:
        return self.predicted - self.true

    def __str__(self) -> str:
        return f"  {self.name:66}{self.kind:10}{'held out' if self.is_held_out else 'fitted':9}"


class Tutorial:
    def __init__(self, pipeline: Pipeline, checkout: Path) -> None:
        self.pipeline, self.checkout, self.tritons = pipeline, checkout, Project().tritons(["3.9.0"])
        # The CPU time of each prediction. None comes from the cache.
        self.seconds: list[float] = []

    def build(self, name: str, *configs: Config) -> Build:
        target = "gfx942" if "gfx942" in name else "gfx950"
        selection = Selection(self.checkout, (f"tutorial/{name}",), (target,), configs or (Config(),), exact=True)
        (build,) = self.pipeline.build(selection, self.tritons)
        return build if build.artifact.status == "ok" else sys.exit(f"{name}: {build.artifact.reason}")

    def predict(self, build: Build) -> Prediction:
        start, target = time.process_time(), TARGETS[build.target]
        forecast = jobs.predict(build.suite, build.case, build.artifact, target, Limits().check_seconds)
        self.seconds.append(time.process_time() - start)
        return forecast.prediction() or sys.exit(f"{build.case.name}: {forecast.reason()}")


def main(folder: Path) -> None:
    if missing := [name for name in ("tutorial", "traces") if not (folder / name).is_dir()]:
        sys.exit(f"{folder} has no folder {missing[0]}. docs/evidence.md says what it must hold.")
    print(f"Model {MODEL}")
    with Pipeline() as pipeline:
        tutorial = Tutorial(pipeline, folder / "tutorial")
        (kernels, pairs), calls = of_kernels(tutorial), list(of_skinny_gemm(tutorial))
    traces = list(of_traces(folder / "traces"))
    print("MFMA efficiency, predicted and published")
    show_errors(kernels, "6.1%")
    print("TFLOPS with the flag, predicted and published")
    show_pairs(pairs)
    print("Cycles a trip, predicted and measured")
    show_errors(traces, "7,.0f")
    print("GB/s of the whole call, predicted and published")
    show_errors(calls, "7,.0f")
    print("Held out, over these sets")
    held_out = [row for row in kernels + traces + calls if row.is_held_out]
    for kind in sorted({row.kind for row in held_out}):
        summarise(kind, [row for row in held_out if row.kind == kind])
    print(
        f"CPU seconds a kernel: median {statistics.median(tutorial.seconds):.1f}, at most {max(tutorial.seconds):.1f}"
    )


def of_kernels(tutorial: Tutorial) -> tuple[list[Row], list[Row]]:
    kernels, pairs = [], []
    for row in csv.DictReader((HERE / "amd_kernels.csv").read_text().splitlines()):
        name, held_out = row["kernel"], row["held_out"]
        base, efficiency = tutorial.predict(tutorial.build(name)), float(row["mfma_efficiency"]) / 100
        kernels.append(Row(name, base.kind, held_out == "yes", base.mfma_efficiency, efficiency))
        if row["tflops_with_flag"]:
            predicted = throughput_change(base, tutorial.predict(tutorial.build(name, FLAGGED)))
            published = float(row["tflops_with_flag"]) / float(row["tflops_without_flag"]) - 1
            pairs.append(Row(name, base.kind, held_out != "no", predicted or 0, published))
    return kernels, pairs


def of_skinny_gemm(tutorial: Tutorial) -> Iterator[Row]:
    """The same binary on fewer workgroups, at the boost clock."""
    build, most = tutorial.build(SKINNY), max(BANDWIDTHS)
    problem, timing = build.artifact.problem, TARGETS[build.target].timing
    assert problem and timing and build.case.bytes_moved
    for workgroups, published in BANDWIDTHS.items():
        steps = (replace(s, grid=(workgroups, 1, 1)) if isinstance(s, Launch) else s for s in problem.recipe.steps)
        smaller = replace(build.artifact, problem=replace(problem, recipe=replace(problem.recipe, steps=tuple(steps))))
        predicted = tutorial.predict(dataclasses.replace(build, artifact=smaller))
        rate = build.case.bytes_moved * workgroups / most / predicted.cycles * timing.megahertz / 1000
        yield Row(f"{workgroups} workgroups", predicted.kind, min(BANDWIDTHS) < workgroups < most, rate, published)


def of_traces(folder: Path) -> Iterator[Row]:
    """In the order of their names, every third one from the second on was held out."""
    for number, code in enumerate(sorted(folder.rglob(CODE_FILE))):
        trace, target = read_thread_traces(code.parent)[0], TARGETS["gfx942"]
        predicted, measured = predict_trace(trace, target).prediction(), measure_trace(trace, target).measured
        assert predicted is not None and measured.cycles_per_trip is not None
        name = code.relative_to(folder).parts[0]
        yield Row(name, predicted.kind, number % 3 == 1, predicted.cycles_per_trip, measured.cycles_per_trip)


def show_errors(rows: Sequence[Row], form: str) -> None:
    for row in rows:
        print(f"{row}{row.predicted:{form}} {row.true:{form}} {row.error:+7.1%}")
    summarise("all", rows)
    summarise("held out", [row for row in rows if row.is_held_out])


def summarise(title: str, rows: Sequence[Row]) -> None:
    errors = [abs(row.error) for row in rows]
    mean, median = statistics.fmean(errors), statistics.median(errors)
    print(f"  {title} ({len(rows)}): mean error {mean:.1%}, median {median:.1%}, worst {max(errors):.1%}")


def show_pairs(pairs: Sequence[Row]) -> None:
    for row in pairs:
        print(f"{row}{row.predicted:+7.1%} {row.true:+7.1%}")
    large = [row for row in pairs if abs(row.true) >= SIGNED]
    print(f"  right sign: {sum(row.predicted * row.true > 0 for row in large)} of {len(large)} from {SIGNED:.0%} on")
    small = [row for row in pairs if abs(row.true) < SIZED]
    for title, rows in (("all", small), ("held out", [row for row in small if row.is_held_out])):
        points = [100 * abs(row.points) for row in rows]
        median, worst = statistics.median(points), max(points)
        print(f"  {title} under {SIZED:.0%} ({len(rows)}): median error {median:.1f} points, worst {worst:.1f}")


if __name__ == "__main__":
    typer.run(main)
