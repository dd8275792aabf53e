"""Subprocesses that run users' code, so that a crash or a hang costs one case and no more."""

from .client import Worker, WorkerError
from .pool import Pool

__all__ = ["Pool", "Worker", "WorkerError"]
