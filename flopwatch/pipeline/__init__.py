"""The stages in order: select, build, check, measure, record. Every command and the asv suites go through here."""

from .pipeline import Pipeline
from .run import Run

__all__ = ["Pipeline", "Run"]
