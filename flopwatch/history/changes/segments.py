"""The best split of a series into constant levels, under any loss and a penalty for each split."""

import numpy as np

from .noise import Floats, Noise

# Fewer points at a level are outliers, unless the series begins or ends with them.
SHORTEST = 3
SHORTEST_AT_END = 2
# Levels are tried on a grid this fine, in sigmas.
GRID = 0.5
# Points are taken this many at a time, against the levels near them and those still in the running.
BLOCK = 128


def split(values: Floats, noise: Noise, penalty: float) -> list[int]:
    """The index at which each level starts, and then the length."""
    count = len(values)
    entry, best_level = _sweep(values, noise, penalty)
    bounds = [count]
    while end := bounds[-1]:
        latest = end - (SHORTEST_AT_END if end == count else SHORTEST)
        losses = noise.loss(values[:end] - best_level[end])
        totals = entry[:end] + np.cumsum(losses[::-1])[::-1]
        bounds.append(int(totals[: max(latest, 0) + 1].argmin()))
    return bounds[::-1]


def _sweep(values: Floats, noise: Noise, penalty: float) -> tuple[Floats, Floats]:
    """For each index: the least cost of starting a level there, and the best level that ends just before it.

    This is optimal partitioning with one running cost for each level (Maidstone et al. 2017, Fearnhead and
    Rigaill 2019), so the work is linear in the length. Within a block the recursion is a running minimum,
    repeated until one more split gains nothing.
    """
    count = len(values)
    pitch = GRID * noise.sigma
    cells = np.rint(values / pitch)
    entry = np.full(count + 1, np.inf)
    entry[0] = 0
    best_level = np.zeros(count + 1)
    alive, alive_costs = np.empty(0), np.empty(0)
    for first in range(0, count, BLOCK):
        last = min(first + BLOCK, count)
        # Levels that start in the last few points of the block before are not yet long enough to be alive.
        origin = max(first - SHORTEST, 0)
        levels = np.union1d(alive, cells[origin : last + BLOCK // 4])
        sums = np.zeros((len(levels), last - origin + 1))
        np.cumsum(noise.loss(values[origin:last] - pitch * levels[:, None]), axis=1, out=sums[:, 1:])
        carried = np.full((len(levels), 1), np.inf)
        carried[np.searchsorted(levels, alive), 0] = alive_costs
        carried -= sums[:, first - origin, None]

        ends = np.arange(max(first + 1, SHORTEST_AT_END), last + 1)
        starts = np.maximum(ends - np.where(ends == count, SHORTEST_AT_END, SHORTEST), 0) - origin
        through = sums[:, ends - origin]
        while True:
            opened = np.minimum.accumulate(entry[origin : last + 1] - sums, axis=1)
            costs = np.minimum(opened[:, starts], carried) + through
            least = costs.min(axis=0) + penalty
            if not (least < entry[ends]).any():
                break
            entry[ends] = least
        best_level[ends] = pitch * levels[costs.argmin(axis=0)]
        running = costs[:, -1] <= entry[last] + penalty
        alive, alive_costs = levels[running], costs[running, -1]
    return entry, best_level
