"""Addresses of the dashboard's pages. The dashboard adds its filters to them, and the site turns them into files."""

from collections.abc import Mapping, Sequence
from urllib.parse import parse_qs, quote, urlencode

Query = Mapping[str, Sequence[str]]


def link(page: str, query: Mapping[str, str | Sequence[str] | None]) -> str:
    words = urlencode(
        {name: value for name, value in query.items() if value}, True, "/@", errors="replace", quote_via=quote
    )
    return f"{page}?{words}" if words else page


def history_link(series: str, at: str | None = None, metric: str | None = None) -> str:
    """`at` is a commit, or the key of one of its points."""
    return link("history", {"series": series, "metric": metric, "at": at})


def split_link(address: str) -> tuple[str, dict[str, list[str]]]:
    page, _, words = address.partition("?")
    return page, parse_qs(words)
