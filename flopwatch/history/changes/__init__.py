"""Change points in a history: how large, whose doing, and whether they still need attention."""

from .analysis import analyse, explain
from .model import Change, Notice, Report, by_commit

__all__ = ["Change", "Notice", "Report", "analyse", "by_commit", "explain"]
