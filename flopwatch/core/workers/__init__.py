"""Subprocesses that run users' code, so that a crash or a hang costs one case and no more."""

from .client import HIDDEN_GPUS, Hung, Worker, WorkerError
from .pool import Pool
from .reports import report_progress

__all__ = ["HIDDEN_GPUS", "Hung", "Pool", "Worker", "WorkerError", "report_progress"]
