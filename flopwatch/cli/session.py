"""Opens a pipeline as the options ask."""

import math

from ..core.errors import UserError
from ..core.schema import Figure
from ..core.workers.reports import listen
from ..measure.goal import ForVerdict
from ..pipeline.executors.dask import DaskExecutor
from ..pipeline.executors.executor import Limits
from ..pipeline.executors.local import LocalExecutor
from ..pipeline.pipeline import Pipeline
from ..pipeline.project import Project
from .progress import progress
from .tracebacks import tracebacks


def open_pipeline(
    jobs: int | None,
    timeout: float | None,
    check_seconds: float | None = None,
    dask: str | None = None,
    project: Project | None = None,
) -> Pipeline:
    listen("traceback", tracebacks.show)
    limits = limits_of(jobs, timeout, check_seconds)
    executor = DaskExecutor(dask, limits, (project or Project()).settings) if dask else LocalExecutor(limits)
    return Pipeline(executor, progress)


def limits_of(jobs: int | None, timeout: float | None, check_seconds: float | None = None) -> Limits:
    return Limits(
        jobs,
        _seconds(timeout, "--timeout", Limits.timeout),
        _seconds(check_seconds, "--check-seconds", Limits.check_seconds),
    )


def goal_of(project: Project, metric: Figure, budget: float | None) -> ForVerdict:
    return project.goal(ForVerdict, metric, _seconds(budget, "--budget", 0) or None)


def _seconds(value: float | None, option: str, default: float) -> float:
    # Waits are counted in milliseconds that must fit 31 bits.
    if value is not None and not (math.isfinite(value) and 0 < value <= 1e6):
        raise UserError(f"{option} takes a number of seconds, above 0 and up to a million, not {value:g}.")
    return default if value is None else value
