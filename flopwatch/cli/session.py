"""Opens a pipeline as the options ask."""

from ..cluster import Cluster
from ..measure.goal import DEFAULT_BUDGETS, Decision
from ..pipeline.pipeline import DEFAULT_CHECK_SECONDS, DEFAULT_TIMEOUT, Pipeline
from ..project import Project, positive_seconds
from ..schema import Metric
from .console import progress


def open_pipeline(
    jobs: int | None,
    timeout: float | None,
    check_seconds: float | None = None,
    dask: str | None = None,
    project: Project | None = None,
) -> Pipeline:
    timeout = positive_seconds(timeout, "--timeout", DEFAULT_TIMEOUT)
    options = jobs, timeout, positive_seconds(check_seconds, "--check-seconds", DEFAULT_CHECK_SECONDS), progress
    return Cluster(dask, project or Project(), *options) if dask else Pipeline(*options)


def decision_of(project: Project, metric: Metric, budget: float | None) -> Decision:
    return Decision(metric, project.floor, budget_seconds=positive_seconds(budget, "--budget", DEFAULT_BUDGETS[metric]))
