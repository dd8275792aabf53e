"""Steps and creep in one series of log times. docs/method/changes.md describes the method.

The constants were chosen on simulated histories with heavy tails, outliers, drift and two clock modes.
"""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from .noise import TAIL_DEGREES, Floats, Noise, flicker, median, spread
from .segments import SHORTEST, SHORTEST_AT_END, split

# The price of a split, times log(length). The first pass is cheap: it only clears steps out of the noise model.
FIRST_PENALTY = 1.25
PENALTY = 1.75
# A short series pays as much as one of this length, and its sigma is raised by SHORT_SERIES / length.
LEAST_PRICED_LENGTH = 30
SHORT_SERIES = 4
# Standard errors that a step must reach. It was picked from every position, so the usual 2 or 3 will not do.
LEAST_SCORE = 5
# Sizes in sigmas. A machine wanders by a sigma or two, so less is not the work of a commit.
LEAST_STEP = 1.5
LEAST_CREEP = 5
# The log likelihood by which a step must beat every ramp. A narrow ramp is nearly a step, and is handicapped.
STEP_MARGIN = 2
NARROW_HANDICAP = 5
RAMP_WIDTHS = 8 * 2 ** np.arange(8)
# Points further than this from a step say nothing about it.
HORIZON = 200
# A noisy spell is judged by the points this near. So few give a rough sigma, which must not win by chance.
NEARBY = 8
NEARBY_WEIGHT = 0.75
FLICKER_WEIGHT = 1


@dataclass(frozen=True)
class Shift:
    """A move in log time. `start` is the first point that moved; `stop` is the first that had moved all the way."""

    start: int
    stop: int
    size: float
    error: float

    @property
    def gradual(self) -> bool:
        return self.stop > self.start


def detect(values: Floats) -> list[Shift]:
    if len(values) < 2 * SHORTEST_AT_END:
        return []
    price = np.log(max(len(values), LEAST_PRICED_LENGTH))
    noise = Noise.guess(values)
    for penalty in (FIRST_PENALTY, PENALTY):
        bounds = split(values, noise, penalty * price)
        residuals = np.concatenate([values[a:b] - median(values[a:b]) for a, b in pairwise(bounds)])
        noise = Noise.learn(residuals, len(bounds) - 1, FLICKER_WEIGHT * flicker(values))
    return _tell_steps_from_creep(values, _prune(values, bounds, noise), noise)


def _prune(values: Floats, bounds: list[int], noise: Noise) -> list[Shift]:
    """Drops the least certain step until all are certain, allowing for correlated and locally larger noise."""
    steps = [_measure(values, bounds[i : i + 3], noise) for i in range(len(bounds) - 2)]
    scores = [abs(step.size) / step.error for step in steps]
    while steps and (least := min(scores)) < LEAST_SCORE:
        gone = scores.index(least)
        del steps[gone], scores[gone], bounds[gone + 1]
        for i in range(max(gone - 1, 0), min(gone + 1, len(steps))):
            bounds[i + 1] = _locate(values, bounds[i : i + 3], noise)
        for i in range(max(gone - 2, 0), min(gone + 2, len(steps))):
            steps[i] = _measure(values, bounds[i : i + 3], noise)
            scores[i] = abs(steps[i].size) / steps[i].error
    return steps


def _measure(values: Floats, bounds: list[int], noise: Noise) -> Shift:
    first, at, end = bounds
    left, right = _sides(values, bounds)
    before, after = _level(left, noise), _level(right, noise)
    middle, sign = (before + after) / 2, np.sign(after - before)
    needed_left, needed_right = (SHORTEST if inside else SHORTEST_AT_END for inside in (first > 0, end < len(values)))
    if (sign * (middle - left) > 0).sum() < needed_left or (sign * (right - middle) > 0).sum() < needed_right:
        return Shift(at, at, after - before, np.inf)
    nearby = spread(np.diff(values[max(at - NEARBY, 0) : at + NEARBY]) / np.sqrt(2))
    sigma = max(noise.sigma, spread(np.concatenate([left - before, right - after])), NEARBY_WEIGHT * nearby)
    sigma *= 1 + SHORT_SERIES / len(values)
    variance = sum(noise.inflation(len(side)) / len(side) for side in (left, right))
    return Shift(at, at, after - before, float(sigma * np.sqrt(variance)))


def _locate(values: Floats, bounds: list[int], noise: Noise) -> int:
    left, right = _sides(values, bounds)
    both = np.concatenate([left, right])
    costs = np.cumsum(noise.loss(both - median(left)) - noise.loss(both - median(right)))
    return bounds[1] - len(left) + SHORTEST_AT_END + int(costs[SHORTEST_AT_END - 1 : -SHORTEST_AT_END].argmin())


def _tell_steps_from_creep(values: Floats, steps: list[Shift], noise: Noise) -> list[Shift]:
    """Constant levels turn a slope into stairs. Stairs that a ramp fits as well are one creep, or mere drift."""
    bounds = [0, *(step.start for step in steps), len(values)]
    sloped = [_is_sloped(values, bounds[i : i + 3], noise) for i in range(len(steps))]
    shifts = []
    for _, run in groupby(range(len(steps)), lambda i: steps[i].size > 0):
        indices = list(run)
        # By chance some stairs of a long slope look sharp, but they are no taller than the others.
        tallest = max((abs(steps[i].size) for i in indices if sloped[i]), default=0)
        outvoted = 2 * sum(sloped[i] for i in indices) > len(indices)
        stair = {i: sloped[i] or (outvoted and abs(steps[i].size) < 1.5 * tallest) for i in indices}
        for is_stair, part in groupby(indices, stair.get):
            members = list(part)
            if not is_stair:
                shifts += [steps[i] for i in members if abs(steps[i].size) >= LEAST_STEP * noise.sigma]
                continue
            creep = _fit_creep(values, bounds[members[0] : members[-1] + 3], noise)
            if abs(creep.size) >= LEAST_CREEP * noise.sigma:
                shifts.append(replace(creep, error=float(np.hypot(steps[members[0]].error, steps[members[-1]].error))))
    return shifts


def _is_sloped(values: Floats, bounds: list[int], noise: Noise) -> bool:
    left, right = _sides(values, bounds)
    offsets = np.arange(-len(left), len(right)) + 0.5
    widths = RAMP_WIDTHS[4 * len(offsets) > RAMP_WIDTHS]
    shapes = np.vstack([offsets > 0, np.clip(offsets / widths[:, None], -0.5, 0.5)])
    costs, _ = _fit(shapes, [left, right], noise)
    ramps = costs[1:] + NARROW_HANDICAP * (widths < len(offsets) / 2)
    return bool(ramps.min() - costs[0] < STEP_MARGIN * noise.inflation(LEAST_PRICED_LENGTH))


def _fit_creep(values: Floats, bounds: list[int], noise: Noise) -> Shift:
    """The best ramp between two levels that spans the given stairs."""
    bounds = [max(bounds[0], bounds[1] - HORIZON), *bounds[1:-1], min(bounds[-1], bounds[-2] + HORIZON)]
    feet = np.unique(np.linspace(bounds[0], bounds[1] - 1, 8).astype(int))
    tops = np.unique(np.linspace(bounds[-2] + 1, bounds[-1] - 1, 8).astype(int))
    feet, tops = (grid.reshape(-1, 1) for grid in np.meshgrid(feet, tops))
    shapes = np.clip((np.arange(bounds[0], bounds[-1]) - feet) / (tops - feet), 0, 1)
    costs, _ = _fit(shapes, [values[a:b] for a, b in pairwise(bounds)], noise)
    foot, top = int(feet[costs.argmin(), 0]), int(tops[costs.argmin(), 0])
    # A creep may bend, so each end is read from a ramp through the points near it.
    first = _end_of_ramp(values, bounds[:3], foot, top, foot, noise)
    last = _end_of_ramp(values, bounds[-3:], foot, top, top, noise)
    return Shift(foot + 1, top, last - first, 0.0)


def _end_of_ramp(values: Floats, bounds: list[int], foot: int, top: int, end: int, noise: Noise) -> float:
    shape = np.clip(np.arange(bounds[0], bounds[-1], dtype=float), foot, top)[None, :]
    _, fitted = _fit(shape, [values[a:b] for a, b in pairwise(bounds)], noise)
    return float(fitted[0, end - bounds[0]])


def _fit(shapes: Floats, parts: list[Floats], noise: Noise) -> tuple[Floats, Floats]:
    """Fits `a + b * shape` to the joined parts under Student's t, for each shape. Returns the costs and the fits."""
    values = np.concatenate(parts)
    fitted = np.concatenate([np.full(len(part), median(part)) for part in parts])[None, :]
    for _ in range(3):
        weights = _weights(values - fitted, noise)
        centred = shapes - (weights * shapes).sum(axis=1, keepdims=True)
        slopes = (weights * centred) @ values / (weights * centred**2).sum(axis=1)
        fitted = (weights @ values)[:, None] + slopes[:, None] * centred
    costs = (TAIL_DEGREES + 1) / 2 * np.log1p(((values - fitted) / noise.sigma) ** 2 / TAIL_DEGREES).sum(axis=1)
    return costs, fitted


def _level(values: Floats, noise: Noise) -> float:
    centre = median(values)
    for _ in range(2):
        centre += float(_weights(values - centre, noise) @ (values - centre))
    return centre


def _weights(residuals: Floats, noise: Noise) -> Floats:
    weights = 1 / (TAIL_DEGREES + (residuals / noise.sigma) ** 2)
    return weights / weights.sum(axis=-1, keepdims=True)


def _sides(values: Floats, bounds: list[int]) -> tuple[Floats, Floats]:
    first, at, end = bounds
    return values[max(first, at - HORIZON) : at], values[at : min(end, at + HORIZON)]
