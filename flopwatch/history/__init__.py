"""Results over time as one table, from a results folder, an asv results folder or a CSV file."""

from .loading import load_history
from .table import History

__all__ = ["History", "load_history"]
