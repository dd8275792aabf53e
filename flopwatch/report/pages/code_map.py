"""The map of a signal over cases and Tritons. Each cell leads to the code."""

import math
from collections.abc import Iterator

from ...core.text import counted, short
from ..views.catalogue import Scope
from ..views.effects import BROKEN
from ..views.links import link
from ..views.signal_map import COUNTED_FROM_ZERO, LEAST_SHARE, OF_BUILDS, MapCell, MapRow, SignalMap, signal_table
from .blocks import Answer, Block, Cell, Data, Links, Paragraph, Rows

MOST_ROWS = 90


def map_answer(found: SignalMap, card: str) -> Answer:
    metric, worse = found.metric, sorted((row for row in found.rows if row.regress), key=lambda row: -row.regress)
    broken = sum(row.last.status in BROKEN for row in found.rows)
    ending = f" Wrong or failing now: {counted(broken, 'case')}." * bool(broken)
    opening = f"{metric.label} on {card}:"
    if not found.rows:
        return Answer(f"{opening} no case has this figure.", "quiet")
    if not any(row.best for row in found.rows):
        return Answer(f"{opening} no case has this figure under two Tritons, so no change can show.{ending}", "quiet")
    if not (worse and (best := worse[0].best)):
        none = "no case is worse than under an earlier Triton."
        return Answer(f"{opening} {none}{ending}", "bad" if broken else "good")
    last = [cell for cell in worse[0].cells.values() if not math.isnan(cell.value)][-1]
    before, after = (f"{metric.format(cell.value)} under {short(cell.commit)}" for cell in (best, last))
    return Answer(
        f"{opening} {len(worse)} of {counted(len(found.rows), 'case')} {'is' if len(worse) == 1 else 'are'} worse "
        f"than under an earlier Triton. The worst is {worse[0].label}, from {before} to {after}.{ending}",
        "bad" if broken else "warn",
    )


def map_blocks(scope: Scope, found: SignalMap, target: str, shown: int, is_static: bool) -> Iterator[Block]:
    metric = found.metric
    if found.rows:
        rows = [_cells(found, row, is_static) for row in found.rows[:MOST_ROWS]]
        yield Rows(["Case", *map(short, found.commits)], rows, shown, is_heat_map=True)
        is_count = metric.name in COUNTED_FROM_ZERO
        scale = f"1 to {found.darkest:,.0f}" if is_count else f"{LEAST_SHARE:.0%} to {found.darkest:.0%}"
        rest = len(found.rows) - MOST_ROWS
        yield Paragraph(
            f"{metric.title}. An arrow marks a step from the Triton before: red if for the worse, green if for the "
            f"better, and the stronger the larger, from {scale}. A case that does not apply to a Triton shows n/a."
            + " Predicted figures come from the cycle model, and were not measured." * (metric.kept_in == "predicted")
            + f" The table of every figure holds {counted(rest, 'more case')}." * (rest > 0),
            "quiet",
        )
    yield Data("Every figure", "code-health", lambda: signal_table(scope, target))


def signal_links(signals: list[str], target: str) -> Links:
    return Links([Cell(OF_BUILDS[name], link("code-health", {"for": target, "signal": name})) for name in signals])


def _cells(found: SignalMap, row: MapRow, is_static: bool) -> list[Cell | str]:
    old = row.best.commit if row.regress and row.best else row.last.before
    address = link(
        "code-health", {"series": row.series, "old": old, "signal": None if is_static else found.metric.name}
    )
    cells = [_cell(found, row.series, row.cells[c]) if c in row.cells else Cell("") for c in found.commits]
    if is_static:
        # The static site has a page for a row, and not for each of its cells.
        cells = [cell._replace(link=cell.link and address) for cell in cells]
    return [Cell(row.label, address), *cells]


def _cell(found: SignalMap, series: str, cell: MapCell) -> Cell:
    if cell.status == "unsupported":
        return Cell("n/a", tone="quiet")
    metric = found.metric
    versions = {"old": cell.before or cell.commit, "new": cell.commit}
    address = link("code-health", {"series": series, **versions, "signal": metric.name})
    if cell.status in BROKEN:
        return Cell(cell.status, address, "bad", 1)
    if math.isnan(cell.value):
        return Cell("no loop" if metric.name.startswith("loop_") else "none", address, "quiet")
    if not cell.step:
        return Cell(metric.format(cell.value), address, shade=0)
    has_risen = (cell.step > 0) == (metric.better == "lower")
    arrow = "\N{BLACK UP-POINTING TRIANGLE}" if has_risen else "\N{BLACK DOWN-POINTING TRIANGLE}"
    return Cell(
        f"{metric.format(cell.value)} {arrow}",
        address,
        "bad" if cell.step > 0 else "good",
        min(abs(cell.step) / found.darkest, 1),
    )
