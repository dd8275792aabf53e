"""The changes in one series. Paired ratios decide where there are any, and the series' levels elsewhere."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...compare.rules import decide
from ...measure.stats import Estimate
from .detect import detect
from .model import Cause, Change
from .points import Points

# Steps below the floor are a creep once this many add up to this many floors.
CREEP_STEPS = 3
CREEP_FLOORS = 2
# Two runs never differ by this much on their own, so where the code changed, one point is evidence enough.
PLAIN_JUMP = math.log(1.25)
# The points on each side of a step from which a baseline's level is read.
BASELINE_POINTS = 8
# A detected step may lie this many points from the commit that caused it.
SLACK = 1
# A loss is made good when less than this share of it is left, or less than the floor.
RECOVERED_SHARE = 0.1


class _Found(NamedTuple):
    """Positions in the line of points: the last before, the first after, and the first that had moved in full."""

    before: int
    at: int
    until: int
    estimate: Estimate
    cause: Cause
    paired: bool


def changes_in(name: str, points: Points, floor: float) -> list[Change]:
    edges = {at: points.edge(at) for at in points.code_changes}
    measured = {at: edge for at, edge in edges.items() if edge is not None}
    found = [
        _Found(at - 1, at, at, edge, points.who_changed(at - 1, at), True)
        for at, edge in measured.items()
        if decide(edge, floor) in ("slower", "faster")
    ]
    found += _jumps(points, [at for at in edges if at not in measured])
    steps = {each.at for each in found}
    small = {at: edge for at, edge in measured.items() if at not in steps and _excludes_zero(edge)}
    found += _creeps(points, small, floor)

    # What the paired ratios explain is taken out. The rest is the machine's, or shows only under sustained load.
    explained = np.zeros(len(points))
    explained[list(small)] = [-math.log1p(edge.change) for edge in small.values()]
    levels = points.log_values - np.cumsum(explained)
    for start, stop in pairwise(sorted({0, *steps, *points.breaks(), len(points)})):
        found += _shifts(points, levels, start, stop, floor)

    changes = [
        Change(
            series=name,
            at=points.text("commit", each.at),
            before=points.text("commit", each.before),
            until=points.text("commit", each.until) if each.until > each.at else None,
            change=each.estimate.change,
            interval=each.estimate.interval,
            cause=each.cause,
            paired=each.paired,
            case=points.text("case", each.at),
            code_hash=points.text("code_hash", each.until),
            rows=(int(points.rows[each.before]), int(points.rows[each.until])),
        )
        for each in sorted(found, key=lambda each: each.at)
    ]
    return [_followed_up(change, changes[index + 1 :], floor) for index, change in enumerate(changes)]


def _excludes_zero(edge: Estimate) -> bool:
    return edge.interval is not None and edge.interval[0] * edge.interval[1] > 0


def _jumps(points: Points, unmeasured: list[int]) -> Iterator[_Found]:
    for at in set(unmeasured).difference(points.breaks()):
        jump = points.log_values[at] - points.log_values[at - 1]
        if abs(jump) > PLAIN_JUMP and not _baseline_followed(points, at - 1, at, jump, reach=1):
            yield _Found(at - 1, at, at, Estimate(math.expm1(-jump), None), points.who_changed(at - 1, at), False)


def _creeps(points: Points, small: dict[int, Estimate], floor: float) -> Iterator[_Found]:
    """A run lasts until its sum comes back to nothing, and counts up to its peak."""
    for sign in (1, -1):
        runs: list[list[tuple[int, float]]] = [[]]
        for at, edge in small.items():
            total = sign * math.log1p(edge.change) + (runs[-1][-1][1] if runs[-1] else 0)
            if total > 0:
                runs[-1].append((at, total))
            elif runs[-1]:
                runs.append([])
        for run in filter(None, runs):
            length, (last, peak) = max(enumerate(run, 1), key=lambda step: step[1][1])
            if length >= CREEP_STEPS and peak >= CREEP_FLOORS * floor:
                first, estimate = run[0][0], Estimate(math.expm1(sign * peak), None)
                yield _Found(first - 1, first, last, estimate, points.who_changed(first - 1, last), True)


def _shifts(points: Points, levels: np.ndarray, start: int, stop: int, floor: float) -> Iterator[_Found]:
    for shift in detect(levels[start:stop]):
        at, until, change = start + shift.start, start + shift.stop, math.expm1(-shift.size)
        # A size is itself an estimate, so a step of just the floor must not be lost for reading a little under it.
        if abs(shift.size) + 2 * shift.error < math.log1p(floor):
            continue
        interval = (math.expm1(-shift.size - 2.58 * shift.error), math.expm1(-shift.size + 2.58 * shift.error))
        cause: Cause = "unknown"
        if points.has_hashes:
            near = [n for n in points.code_changes if max(at - SLACK, start + 1) <= n <= min(until + SLACK, stop - 1)]
            if (
                not near
                or _baseline_followed(points, at - 1, until, shift.size)
                or points.replay_followed(at, shift.size)
            ):
                cause = "machine"
            else:
                if not shift.gradual:
                    at = until = min(near, key=lambda n: abs(n - at))
                cause = points.who_changed(min(at, near[0]) - 1, max(until, near[-1]))
        yield _Found(at - 1, at, until, Estimate(change, interval), cause, False)


def _baseline_followed(points: Points, before: int, after: int, size: float, reach: int = BASELINE_POINTS) -> bool:
    """The vendor's kernel is the same under every Triton, so if it moved by half as much, the machine did."""
    sides = points.log_baselines[max(before + 1 - reach, 0) : before + 1], points.log_baselines[after : after + reach]
    old, new = (side[np.isfinite(side)] for side in sides)
    return bool(len(old) and len(new) and (np.median(new) - np.median(old)) / size > 0.5)


def _followed_up(change: Change, later: list[Change], floor: float) -> Change:
    if change.change > 0:
        return replace(change, state="gain")
    level = loss = math.log1p(change.change)
    doubt = _half_width(change)
    # A faster machine mends no kernel, and a faster kernel no machine.
    for other in (other for other in later if (other.cause == "machine") == (change.cause == "machine")):
        level += math.log1p(other.change)
        doubt = math.hypot(doubt, _half_width(other))
        if other.change > 0 and level > -max(min(floor, -loss / 2), -RECOVERED_SHARE * loss, min(doubt, -loss / 2)):
            return replace(change, state="recovered", recovered_at=other.at)
    return replace(change, remaining=math.expm1(max(level, loss)))


def _half_width(change: Change) -> float:
    return (change.interval[1] - change.interval[0]) / 2 / (1 + change.change) if change.interval else 0
