"""The steps in order: select, build, check, measure, record. Every command and the asv suites go through here."""

from .builds import Build, Selection
from .pipeline import Pipeline
from .run import Run

__all__ = ["Build", "Pipeline", "Run", "Selection"]
