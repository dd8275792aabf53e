"""A hot loop beside its source, with the cycles that the model predicts for each line of both."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from ...core.schema import LoopListing
from ...core.text import counted
from .blocks import Beside, Block, Cell, Excerpt, Paragraph
from .loops import MOST_LINES

# Of a run of instructions with one opcode and source line, only the first is shown if the run is this long.
LEAST_RUN = 3


def listing_blocks(titles: Sequence[str], listings: Sequence[LoopListing]) -> Iterator[Block]:
    """One scale shades both sides."""
    costs = [Counter[tuple[str, int]]() for _ in listings]
    for cost, listing in zip(costs, listings, strict=True):
        for line in listing.lines:
            cost[line.file, line.number] += round(10 * line.cycles)
    dearest = max((each for cost in costs for each in cost.values()), default=0) or 1
    slowest = max((line.cycles for listing in listings for line in listing.lines), default=0) or 1
    yield Paragraph(
        "The margin gives the predicted cycles that one wave spends on a line in one trip, and the stronger "
        "the red, the more. A wait is charged to the instruction that waits.",
        "quiet",
    )
    files = list(dict.fromkeys(file for (file, _), _ in sum(costs, Counter()).most_common()))
    sides = zip(titles, listings, costs, strict=True)
    yield Beside(
        [[_source(title, each, files, cost, dearest), _code(title, each, slowest)] for title, each, cost in sides]
    )


def _source(
    title: str, listing: LoopListing, files: Sequence[str], tenths: Counter[tuple[str, int]], dearest: int
) -> Excerpt:
    """Both sides have the files in one order, the one that costs most first."""

    def cell(text: str, cost: int) -> Cell:
        return Cell(text, tone="bad", shade=cost / dearest, remark=f"{cost / 10:,.0f}" if cost else "")

    cells = []
    for file in files:
        lines = listing.sources.get(file, {})
        for number in sorted(lines):
            cells += [Cell(f"# {file}", tone="quiet")] * (number - 1 not in lines)
            cells.append(cell(f"{number:>3} {lines[number]}", tenths[file, number]))
    if rest := sum(cost for (file, number), cost in tenths.items() if number not in listing.sources.get(file, ())):
        cells.append(cell("# Instructions with no source line", rest))
    return Excerpt(f"{title}: the source of {listing.kernel}", cells[:MOST_LINES])


def _code(title: str, listing: LoopListing, slowest: float) -> Excerpt:
    cells = []
    for (file, number), of_line in groupby(listing.lines, lambda line: (line.file, line.number)):
        source = listing.sources.get(file, {}).get(number, "").strip()
        cells.append(Cell(f"; {file}:{number}  {source}" if file else "; no source line", tone="quiet"))
        for _, alike in groupby(of_line, lambda line: line.text.partition(" ")[0]):
            run = list(alike)
            for part in [run] if len(run) >= LEAST_RUN else [[line] for line in run]:
                times, cycles = f"{len(part)} \N{MULTIPLICATION SIGN} " * (len(part) > 1), sum(e.cycles for e in part)
                shade = min(cycles / slowest, 1)
                cells.append(Cell(f"  {times}{part[0].text}", tone="bad", shade=shade, remark=f"{cycles:,.0f}"))
    cut = f", cut after {MOST_LINES:,} lines" * (len(cells) > MOST_LINES)
    return Excerpt(f"{title}: {counted(len(listing.lines), 'instruction')}{cut}", cells[:MOST_LINES])
