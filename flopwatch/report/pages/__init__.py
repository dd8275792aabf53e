"""The pages of the dashboard and of the static site. Each turns a history and an address into blocks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..views.catalogue import Scope
from . import code_health, compare, history, ladder, leaderboard, overview, runners
from .blocks import Block
from .visit import Visit


class Page(NamedTuple):
    title: str
    blocks: Callable[[Scope, Visit], Iterator[Block]]
    heeds_filters: bool = True


# By their addresses, which are part of the public interface.
PAGES = {
    "overview": Page("Overview", overview.blocks),
    "history": Page("History", history.blocks),
    "ladder": Page("Ladder", ladder.blocks),
    "leaderboard": Page("Leaderboard", leaderboard.blocks),
    "compare": Page("Compare", compare.blocks),
    "code-health": Page("Code", code_health.blocks),
    "runners": Page("Runners", runners.blocks, heeds_filters=False),
}
