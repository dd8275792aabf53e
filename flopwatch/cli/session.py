"""Opens a pipeline as the options ask."""

from ..pipeline.pipeline import DEFAULT_CHECK_SECONDS, DEFAULT_TIMEOUT, Pipeline
from ..project import positive_seconds
from .console import progress


def open_pipeline(jobs: int | None, timeout: float | None, check_seconds: float | None = None) -> Pipeline:
    timeout = positive_seconds(timeout, "--timeout", DEFAULT_TIMEOUT)
    return Pipeline(jobs, timeout, positive_seconds(check_seconds, "--check-seconds", DEFAULT_CHECK_SECONDS), progress)
