"""Results over time as one table, from a results folder, or from what other tools and people keep."""

from .loading import load_history
from .table import History

__all__ = ["History", "load_history"]
