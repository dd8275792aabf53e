"""Verdicts on pairs of real binaries, against long runs of each that are timed by the host's clock."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec
import numpy as np
import typer

from flopwatch.build.builds import Build
from flopwatch.core.schema import Figure, Result
from flopwatch.core.settings import DEFAULT_FLOOR
from flopwatch.core.text import markdown_table
from flopwatch.measure import jobs
from flopwatch.measure.gpu.work_queue import Work
from flopwatch.measure.loading import bench, function, timed_inputs
from flopwatch.measure.weighing import speed_ratio
from flopwatch.measure.workload import Workload
from flopwatch.pipeline import Pipeline
from flopwatch.pipeline.project import Project
from flopwatch.store.folder import Store

from .on_gpu import describe_cost, verdict_on

# Pairs whose figures lie furthest apart, pairs whose figures have opposite signs, and pairs just over the floor.
FURTHEST, OPPOSED, SMALL = 10, 5, 5
LEAD_SECONDS = 0.2
# A graph makes some laps over the input sets, and the host waits after some replays of it.
INPUT_SETS, LAPS, REPLAYS = 4, 8, 4


class Binary(NamedTuple):
    case: str
    triton: str
    tuned: str | None


class Recorded(NamedTuple):
    """Two binaries, and their figures as a record has them."""

    old: Binary
    new: Binary
    paired: float
    sustained: float


def main(results: Path = Path("results"), bundle: Path | None = None, seconds: float = 4) -> None:
    pairs, project = _chosen(list(_recorded(Store(results)))), Project()
    if not pairs:
        sys.exit(f"No record in {results} holds two timed binaries of one case.")
    with Pipeline() as pipeline:

        def pinned(binary: Binary) -> Build:
            selection = replace(project.selection([binary.case]), exact=True)
            (build,) = project.builds(pipeline, selection, [binary.triton], bundle)
            problem, picks = build.artifact.problem, build.artifact.picks(binary.tuned)
            assert problem is not None and picks is not None
            problem = msgspec.structs.replace(problem, recipe=problem.recipe.choose(picks))
            return replace(build, artifact=msgspec.structs.replace(build.artifact, problem=problem))

        builds = {binary: pinned(binary) for binary in dict.fromkeys(each for pair in pairs for each in pair[:2])}
        print(pipeline.machine.gpu)
        verdicts = []
        for pair in pairs:
            verdicts.append(verdict := verdict_on(pipeline, builds[pair.old], builds[pair.new]))
            print(pair.old, pair.new, f"{verdict[0].change:+.2%} in {verdict[1]:.1f} s", *verdict[0].alerts, flush=True)
    truth, rows, errors, wrong_signs = _truth(builds, seconds), [], [], 0
    for pair, (judgement, _) in zip(pairs, verdicts, strict=True):
        true, change = truth[pair.old] / truth[pair.new] - 1, judgement.change or 0
        errors.append(100 * abs(change - true))
        wrong_signs += change * true < 0
        figures = (f"{each:+.2%}" for each in (judgement.paired_change, change, true))
        rows.append([pair.old.case, f"{pair.old.triton} to {pair.new.triton}", *figures, judgement.verdict.value])
    print(markdown_table(["Case", "Tritons", "Paired", "`change`", "Truth", "Verdict"], rows))
    median, p95, worst = np.percentile(errors, [50, 95, 100])
    print(f"{wrong_signs} wrong signs. Error in points: median {median:.2f}, p95 {p95:.2f}, worst {worst:.2f}.")
    print(describe_cost([cost for _, cost in verdicts]))


def _recorded(store: Store) -> Iterator[Recorded]:
    for record in store.records():
        by_case = defaultdict[str, dict[str | None, Result]](dict)
        for result in record.results:
            by_case[result.case].setdefault(result.code_hash, result)
        for old, new in (pair for codes in by_case.values() for pair in combinations(codes.values(), 2)):
            if old.timing and new.timing:
                figures = (speed_ratio(old.timing, new.timing, each) - 1 for each in (Figure.PAIRED, Figure.SUSTAINED))
                before, after = (Binary(each.case, each.triton, each.tuned) for each in (old, new))
                yield Recorded(before, after, *figures)


def _chosen(pairs: list[Recorded]) -> list[Recorded]:
    pairs = sorted({pair[:2]: pair for pair in pairs}.values(), key=lambda pair: -abs(pair.paired - pair.sustained))
    chosen = pairs[:FURTHEST] + [pair for pair in pairs[FURTHEST:] if pair.paired * pair.sustained < 0][:OPPOSED]
    # To save time, each of the rest has a binary whose truth is needed anyway.
    known = {binary for pair in chosen for binary in pair[:2]}
    rest = [
        pair for pair in pairs if pair not in chosen and abs(pair.sustained) >= DEFAULT_FLOOR and known & set(pair[:2])
    ]
    return chosen + sorted(rest, key=lambda pair: abs(pair.sustained))[:SMALL]


def _truth(builds: dict[Binary, Build], seconds: float) -> dict[Binary, float]:
    """Seconds a call. The binaries of a case run for that long in one order, and again in the other."""
    gpu, truth = bench().gpu, defaultdict[Binary, list[float]](list)
    for case in dict.fromkeys(binary.case for binary in builds):
        graphs = {binary: _graph(build) for binary, build in builds.items() if binary.case == case}
        for number, binary in enumerate([*graphs, *reversed(graphs)]):
            for duration in (LEAD_SECONDS if number else 1.5, seconds):
                began, calls = time.perf_counter(), 0
                while time.perf_counter() < began + duration:
                    for _ in range(REPLAYS):
                        graphs[binary]()
                    gpu.synchronize()
                    calls += REPLAYS * LAPS * INPUT_SETS
            truth[binary].append((time.perf_counter() - began) / calls)
        print(case, {binary.triton: [round(1e6 * each, 2) for each in truth[binary]] for binary in graphs}, flush=True)
        jobs.clear()
    return {binary: fmean(times) for binary, times in truth.items()}


def _graph(build: Build) -> Work:
    workload = Workload(build.suite, build.case, build.artifact)
    call, sets = function(workload, ()), timed_inputs(workload).sets(INPUT_SETS)

    def lap() -> None:
        for inputs in sets * LAPS:
            call(inputs)

    return bench().gpu.capture(lap)


if __name__ == "__main__":
    typer.run(main)
