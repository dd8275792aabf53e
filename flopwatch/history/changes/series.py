"""The changes in one series. Edges decide where there are any, and the series' levels elsewhere."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...core.schema import Figure
from ...measure.stats import REPLAY_BIAS, Estimate
from .detect import detect
from .edge import Edge
from .model import Cause, Change
from .points import Points

# Steps below the floor are a creep once this many add up to this many floors.
CREEP_STEPS = 3
CREEP_FLOORS = 2
# Two runs never differ by this much on their own, so where the code changed, one point is evidence enough.
PLAIN_JUMP = math.log(1.25)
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
    # What its size is the sum of. Empty if it was read from the levels.
    edges: Sequence[Edge] = ()


def changes_in(name: str, points: Points, floor: float) -> list[Change]:
    edges = {at: edge for at, edge in points.edges.items() if not points.is_belied(at, floor)}
    is_native = points["native"] > 0
    found = [
        _Found(at - 1, at, at, edge.estimate, points.who_changed(at - 1, at), [edge])
        for at, edge in edges.items()
        if edge.counts(floor, is_native[at])
    ]
    found += _jumps(points, [at for at in points.code_changes if at not in edges])
    steps = {each.at for each in found}
    small = {at: edge for at, edge in edges.items() if at not in steps and _has_moved(edge)}
    found += _creeps(points, small, floor)

    # What the edges explain is taken out. The rest is the machine's, or was never measured in one run.
    explained = np.zeros(len(points))
    explained[list(small)] = [edge.slowdown for edge in small.values()]
    levels = points.log_values - np.cumsum(explained)
    for start, stop in pairwise(sorted({0, *steps, *points.breaks(), len(points)})):
        found += _shifts(points, levels, start, stop, floor, small)

    changes = [_change(name, points, each, floor) for each in sorted(found, key=lambda each: each.at)]
    return [_followed_up(change, changes[index + 1 :], floor) for index, change in enumerate(changes)]


def _change(name: str, points: Points, found: _Found, floor: float) -> Change:
    edges = found.edges
    change = Change(
        series=name,
        at=points.text("commit", found.at),
        before=points.text("commit", found.before),
        until=points.text("commit", found.until) if found.until > found.at else None,
        change=found.estimate.change,
        interval=found.estimate.interval,
        cause=found.cause,
        case=points.text("case", found.at),
        code_hash=points.text("code_hash", found.until),
        rows=(int(points.rows[found.before]), int(points.rows[found.until])),
    )
    if not edges:
        return change
    line = math.expm1(points.log_values[found.before] - points.log_values[found.until])
    is_off = abs(math.log1p(line) - math.log1p(change.change)) > floor + _half_width(change)
    return replace(
        change,
        paired=True,
        figure=Figure.SUSTAINED if any(edge.figure is Figure.SUSTAINED for edge in edges) else Figure.PAIRED,
        paired_change=_compounded([edge.paired for edge in edges]),
        sustained_change=_compounded([edge.sustained for edge in edges]),
        lacks_sustained=any(edge.lacks_its_figure for edge in edges),
        line_change=line if is_off and points.machine_moved(found.at) else None,
    )


def _compounded(changes: Sequence[float | None]) -> float | None:
    factors = [1 + change for change in changes if change is not None]
    return math.prod(factors) - 1 if len(factors) == len(changes) else None


def _has_moved(edge: Edge) -> bool:
    """The paired figure is the finer, so it tells a small step from none even where the other gives its size."""
    return bool(edge.estimate.direction(0)) or (edge.figure is Figure.SUSTAINED and abs(edge.paired) > 2 * REPLAY_BIAS)


def _jumps(points: Points, unmeasured: list[int]) -> Iterator[_Found]:
    for at in set(unmeasured).difference(points.breaks()):
        jump = points.line_step(at)
        if abs(jump) > PLAIN_JUMP and not points.baseline_followed(at - 1, at, jump, reach=1):
            yield _Found(at - 1, at, at, Estimate(math.expm1(-jump), None), points.who_changed(at - 1, at))


def _creeps(points: Points, small: dict[int, Edge], floor: float) -> Iterator[_Found]:
    """A run lasts until its sum comes back to nothing, and counts up to its peak."""
    for sign in (1, -1):
        runs: list[list[tuple[int, float]]] = [[]]
        for at, edge in small.items():
            total = sign * edge.slowdown + (runs[-1][-1][1] if runs[-1] else 0)
            if total > 0:
                runs[-1].append((at, total))
            elif runs[-1]:
                runs.append([])
        for run in filter(None, runs):
            length, (last, peak) = max(enumerate(run, 1), key=lambda step: step[1][1])
            edges = [small[at] for at, _ in run[:length]]
            # The errors of many edges add up to a walk of their own.
            doubt = math.hypot(*(_half_width(edge.estimate) for edge in edges))
            if length >= CREEP_STEPS and peak >= max(CREEP_FLOORS * floor, doubt):
                first, estimate = run[0][0], Estimate(math.expm1(-sign * peak), None)
                yield _Found(first - 1, first, last, estimate, points.who_changed(first - 1, last), edges)


def _shifts(
    points: Points, levels: np.ndarray, start: int, stop: int, floor: float, counted: dict[int, Edge]
) -> Iterator[_Found]:
    """`counted` are the edges that the levels no longer hold."""
    for shift in detect(levels[start:stop]):
        at, until, change = start + shift.start, start + shift.stop, math.expm1(-shift.size)
        # A size is itself an estimate, so a step of just the floor must not be lost for reading a little under it.
        if abs(shift.size) + 2 * shift.error < math.log1p(floor):
            continue
        interval = (math.expm1(-shift.size - 2.58 * shift.error), math.expm1(-shift.size + 2.58 * shift.error))
        found = _Found(at - 1, at, until, Estimate(change, interval), "machine" if points.has_hashes else "unknown")
        near = [n for n in points.code_changes if max(at - SLACK, start + 1) <= n <= min(until + SLACK, stop - 1)]
        if not near and points["tuned"][at - 1] != points["tuned"][until]:
            yield found._replace(cause="autotuner")
            continue
        if not near or points.baseline_followed(at - 1, until, shift.size) or points.replay_followed(at, shift.size):
            yield found
            continue
        cause = points.who_changed(min(at, near[0]) - 1, max(until, near[-1]))
        edges = {n: edge for n in near if (edge := points.edges.get(n)) and not edge.lacks_its_figure}
        if len(edges) < len(near):
            if not shift.gradual:
                at = until = min(near, key=lambda n: abs(n - at))
            yield found._replace(before=at - 1, at=at, until=until, cause=cause)
            continue
        # Every change of code here was measured in one run. So the edges give the size, or else clear the code.
        edges = {n: edge for n, edge in edges.items() if n not in counted}
        total = sum(edge.slowdown for edge in edges.values())
        if abs(total) >= floor and total / shift.size > 0.5:
            first, last = min(edges), max(edges)
            found = _Found(first - 1, first, last, Estimate(math.expm1(-total), None), cause, list(edges.values()))
        yield found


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


def _half_width(change: Change | Estimate) -> float:
    return (change.interval[1] - change.interval[0]) / 2 / (1 + change.change) if change.interval else 0
