"""The dashboard's pages as a static site that needs no network and no scripts."""

from .pages import export

__all__ = ["export"]
