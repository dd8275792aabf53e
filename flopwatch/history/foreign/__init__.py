"""The histories that other tools and people keep."""

from .formats import KNOWN_FORMATS
from .sources import foreign_files, foreign_stamp, read_foreign

__all__ = ["KNOWN_FORMATS", "foreign_files", "foreign_stamp", "read_foreign"]
