"""Change points in a history: how large, whose doing, and whether they still need attention."""

from .analysis import analyse, explain
from .decisions import decide
from .model import BROKEN, Change, Notice, Report, by_commit

__all__ = ["BROKEN", "Change", "Notice", "Report", "analyse", "by_commit", "decide", "explain"]
