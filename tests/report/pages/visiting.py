"""Opens a page's blocks, as the dashboard and the site do."""

import re
from functools import cache
from html import unescape
from pathlib import Path

from flopwatch.core.schema import PairedChange
from flopwatch.history import load_history
from flopwatch.report.html import as_html
from flopwatch.report.pages import PAGES
from flopwatch.report.pages.blocks import Beside, Fold
from flopwatch.report.pages.visit import Visit
from flopwatch.report.views.catalogue import whole_scope
from flopwatch.report.views.links import split_link
from flopwatch.store.triage import Triage
from tests.store.samples import result

SHIPPED = Path(__file__).parents[3] / "results"


def scope_in(folder):
    return whole_scope(load_history(folder), Triage(folder), 0.01)


@cache
def shipped_scope():
    return scope_in(SHIPPED)


def stepped(case, seconds, triton, old_seconds, **fields):
    """New code, timed beside the code of the last run. A code's hash is its time."""
    change = old_seconds / seconds - 1
    replay = PairedChange(
        triton="",
        code_hash=str(old_seconds),
        paired_seconds=old_seconds,
        change=change,
        interval=(change - 0.002, change + 0.002),
        timing=result(seconds=old_seconds).timing,
    )
    return timed(case, seconds, triton, vs_last_run=replay, **fields)


def timed(case, seconds, triton, **fields):
    return result(case, seconds, triton, **{"code_hash": str(seconds), "flops": 1e14, "checked": "gpu"} | fields)


class Opened:
    def __init__(self, scope, address):
        name, query = split_link(address)
        self.visit = Visit(query)
        self.blocks = list(PAGES[name].blocks(scope, self.visit))
        self.answer = self.blocks[0].text
        self.text = " ".join(unescape(re.sub("<[^>]+>", " ", as_html(self.blocks, str))).split())

    def all(self, kind):
        return [block for block in _flat(self.blocks) if isinstance(block, kind)]


def _flat(blocks):
    for block in blocks:
        yield block
        for inner in block.columns if isinstance(block, Beside) else [block.blocks] if isinstance(block, Fold) else ():
            yield from _flat(inner)
