"""Moves of a series that are not sure enough to be changes."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...compare.power import both_figures
from ...core.text import percent, percent_range
from .columns import Columns
from .model import Change, Notice
from .noise import median, spread
from .points import Points
from .series import PLAIN_JUMP

# The newest point is held against at most this many before it. With fewer than the least, their noise is unknown.
RECENT_POINTS, LEAST_POINTS = 30, 4
LARGE_JUMP, JUMP_SIGMAS = math.log(1.1), 6


def minor_losses(columns: Columns, points: Points, floor: float) -> Iterator[Notice]:
    """Those that show only at equal clock or are not sure, and that later changes of code have not undone."""
    paired_since = since = 1.0
    for at, edge in reversed(points.edges.items()):
        change, paired, text = edge.estimate.change, edge.paired, None
        paired_since, since = paired_since * (1 + paired), since * (1 + change)
        if change > -floor or points.is_belied(at, floor):
            if max(paired, paired_since - 1) <= -floor:
                text = f"Throughput is {percent(paired)} at equal clock, but did not fall under sustained load"
                text = text if edge.sustained is None else both_figures(paired, edge.sustained)
        elif since - 1 <= -floor and not edge.estimate.direction(floor):
            interval = percent_range(edge.estimate.interval)
            text = f"Throughput is {percent(change)}, but its interval of {interval} does not decide"
        if text:
            yield columns.notice("note", (int(points.rows[at - 1]), int(points.rows[at])), f"{text}.")


def unconfirmed_jump(columns: Columns, points: Points, changes: Sequence[Change], floor: float) -> Iterator[Notice]:
    """One point cannot be told from an outlier, so it is no change until another follows it."""
    changed = np.flatnonzero(np.isin(points.rows, [change.rows[1] for change in changes]))
    level = points.log_values[max(0, len(points) - 1 - RECENT_POINTS, *changed, *points.breaks()) : -1]
    if not len(level):
        return
    newest, usual = points.log_values[-1], median(level)
    jump = newest - usual
    least = max(LARGE_JUMP, JUMP_SIGMAS * spread(level - usual)) if len(level) >= LEAST_POINTS else PLAIN_JUMP
    # A series that has been there more than once before has a second mode.
    if abs(jump) > max(least, floor) and (abs(level - newest) < abs(jump) / 4).sum() < 2:
        text = f"Throughput is {percent(math.expm1(-jump))} in the newest point alone. The next will tell if it lasts."
        yield columns.notice("unconfirmed", (int(points.rows[-2]), int(points.rows[-1])), text)
