"""Opens a pipeline as the options ask."""

from ..measure.goal import DEFAULT_BUDGETS, Decision
from ..pipeline.pipeline import DEFAULT_CHECK_SECONDS, DEFAULT_TIMEOUT, Pipeline
from ..project import Project, positive_seconds
from ..schema import Metric
from .console import progress


def open_pipeline(jobs: int | None, timeout: float | None, check_seconds: float | None = None) -> Pipeline:
    timeout = positive_seconds(timeout, "--timeout", DEFAULT_TIMEOUT)
    return Pipeline(jobs, timeout, positive_seconds(check_seconds, "--check-seconds", DEFAULT_CHECK_SECONDS), progress)


def decision_of(project: Project, metric: Metric, budget: float | None) -> Decision:
    return Decision(metric, project.floor, budget_seconds=positive_seconds(budget, "--budget", DEFAULT_BUDGETS[metric]))
