"""Blocks as HTML, for the dashboard and the static site alike."""

from .rendering import STYLE, as_html, safe_for_spreadsheets, templates

__all__ = ["STYLE", "as_html", "safe_for_spreadsheets", "templates"]
