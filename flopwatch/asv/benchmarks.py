"""asv's benchmark classes over a suite's cases: one for each kernel, with the case as its parameter."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from asv_runner.benchmarks.mark import SkipNotImplemented

from ..build.bundle import load_bundle
from ..measure.goal import ForRecord
from ..pipeline import Pipeline
from ..pipeline.project import Project
from .format import BENCHMARK_VERSION, by_benchmark
from .plan import Plan, current_plan
from .view import refresh_or_warn

# flopwatch ends a step that hangs, so asv need not.
TIMEOUT_SECONDS = 3600


def classes_of_plan() -> dict[str, type]:
    plan = current_plan()
    groups = by_benchmark(case.name for case in plan.cases)
    return {name.replace(".", "_"): _benchmark_class(plan, name, cases) for name, cases in groups.items()}


def _benchmark_class(plan: Plan, name: str, cases: list[str]) -> type:
    def track_seconds(self: object, case: str) -> dict[str, Any]:
        return {"samples": measure(plan, case), "number": 1}

    vars(track_seconds).update(benchmark_name=name, unit="seconds", version=BENCHMARK_VERSION)
    members = {"params": [cases], "param_names": ["case"], "timeout": TIMEOUT_SECONDS, "track_seconds": track_seconds}
    return type(name.replace(".", "_"), (), members)


def measure(plan: Plan, name: str) -> list[float]:
    """The sustained samples of one case. The record goes to flopwatch's results folder."""
    case = next(case for case in plan.cases if case.name == name)
    if plan.target not in case.targets:
        raise SkipNotImplemented(f"It needs {' or '.join(case.targets)}.")
    with contextlib.chdir(plan.folder), Pipeline() as pipeline:
        project = Project(results=plan.results, targets=[plan.target])
        selection = replace(project.selection([name], [plan.config]), exact=True)
        specs = [plan.triton] if plan.triton else []
        if plan.bundle:
            builds = load_bundle(Path(plan.bundle), selection, specs)[-1:]
        else:
            builds = pipeline.build(selection, project.tritons(specs), [case])
        goal = project.goal(ForRecord)
        run = pipeline.record(builds, project.store, goal, "asv") if plan.results else pipeline.evaluate(builds, goal)
    if plan.results:
        refresh_or_warn(project.store)
    result, samples = run.sampled[0].result, run.sampled[0].samples
    if result.status in ("wrong", "failed"):
        raise RuntimeError(f"{name} is {result.status}. {result.reason}")
    if samples is None:
        raise SkipNotImplemented(result.reason or f"There is no {plan.target} GPU here.")
    return samples.sustained
