"""Where one kernel's cycles go under one or two Tritons: as predicted, as a profiler counted, or as its code shows."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from ...compare.cycles import LEAST_OF_CALL, MATRIX, SAME_TRIPS, parts_of_trip
from ...compare.reading import reading_of
from ...compare.work import work_ratio
from ...core.schema import LoopListing, Prediction, StoredProfile
from ...history import History
from ...measure.profilers.measured import CountedLaunch, Measured
from ...measure.profilers.nsight import Nsight
from ...measure.profilers.profiler import Counts
from ...store.folder import Store
from ...store.side import Side
from ...targets.instructions import Kind
from . import charts
from .charts import BLUE, GREY, INK, Spec, layer, name, number
from .pairing import PointPair

OUTSIDE = "outside the hot loop"
# Parts below this share of the largest are left off the chart.
LEAST_SHARE = 0.005
BAR_PIXELS = 12
# Without a timing or a prediction, these say how much worse code got, in this order.
COSTLY_COUNTS = ("loop_spill_ops", "body_spill_ops", "loop_full_waits", "loop_instructions", "body_instructions")


class Counted(NamedTuple):
    """A profile, with the runner that made it."""

    runner: str
    profile: StoredProfile

    @property
    def measured(self) -> Measured:
        """Only NVIDIA's counters say what the warps wait for."""
        launch = CountedLaunch(self.profile.kernel, (0, 0), None, self.profile.counters)
        return Nsight().measured(Counts([launch])) if self.profile.profiler == Nsight.PROGRAM else Measured()


class Breakdown(NamedTuple):
    basis: Literal["predicted", "measured", "counted"]
    # For each side, its figures by reason. Empty for a side that has none.
    parts: Sequence[dict[str, float]]
    # A trip of the new loop does other work than one of the old, and its figures allow for that.
    is_rescaled: bool = False

    @property
    def reasons(self) -> list[str]:
        """The largest first."""
        largest = {reason: max(side.get(reason, 0) for side in self.parts) for side in self.parts for reason in side}
        least = LEAST_SHARE * max(largest.values(), default=0) * (self.basis != "counted")
        return sorted((reason for reason in largest if largest[reason] > least), key=lambda reason: -largest[reason])

    def most_moved(self, direction: float) -> str | None:
        """The reason that grew most, or that shrank most if `direction` is negative. None if none did."""
        old, new = self.parts[0], self.parts[-1]
        moves = {reason: direction * (new.get(reason, 0) - old.get(reason, 0)) for reason in self.reasons}
        return max(
            (reason for reason in moves if old and new and moves[reason] > 0), key=moves.__getitem__, default=None
        )


def worst_series(history: History, pairs: Sequence[PointPair]) -> str | None:
    """The one whose code broke, or else lost most time or predicted cycles, or else grew most in what costs."""
    counts = [history.points[column].to_numpy() for column in COSTLY_COUNTS]
    models = history.points["model"].cat.codes.to_numpy()

    def badness(pair: PointPair) -> tuple[float, ...]:
        old, new = pair
        assert old is not None and new is not None
        figures = [(old.value, new.value), (old.predicted_cycles, new.predicted_cycles)]
        figures = figures[: 1 + (models[old.row] == models[new.row])]
        ratio = next((after / before for before, after in figures if before > 0 and after > 0), 1)
        grown = np.nan_to_num([column[new.row] - column[old.row] for column in counts])
        return old.status == "ok" != new.status, ratio, *grown

    changed = [pair for pair in pairs if pair.is_other_code and pair.old and pair.old.code_hash]
    return max(changed, key=badness).point.series if changed else None


def counted_by_profiler(history: History, side: Side) -> Counted | None:
    """The latest profile of this very code, on any runner."""
    result = side.result
    profiles = _profiles(history.stamp, tuple(history.points["file"].cat.categories.tolist()))
    return profiles.get((result.case, result.target, result.code_hash, result.tuned))


@lru_cache(maxsize=1)
def _profiles(stamp: str, files: tuple[str, ...]) -> dict[tuple[str | None, ...], Counted]:
    """A record of profiles has no results, so it is among the files that gave the history no point."""
    found, read = dict[tuple[str | None, ...], Counted](), set(files)
    for store in map(
        Store, sorted({Path(folder).parents[1] for folder in {file.rpartition("/")[0] for file in files}})
    ):
        for path in (path for path in store.record_files() if str(path) not in read):
            if record := store.read_or_warn(path, quiet=True):
                for each in record.profiles:
                    found[each.case, each.target, each.code_hash, each.tuned] = Counted(record.machine.name, each)
    return found


def listing_of(side: Side, record_file: str) -> LoopListing | None:
    """None unless the results keep it whole."""
    text = side.result.listing and Store(Path(record_file).parents[2]).loop(side.result.listing)
    try:
        return msgspec.json.decode(text or "", type=LoopListing)
    except msgspec.DecodeError:
        return None


def breakdown(sides: Sequence[Side], profiles: Sequence[Counted | None]) -> Breakdown | None:
    """The best that is known of one side or two."""
    if any(states := [each.measured.warp_states if each else {} for each in profiles]):
        return Breakdown("measured", [{state: 100 * share for state, share in each.items()} for each in states])
    if any(side.result.predicted for side in sides):
        return _predicted(sides)
    readings = [reading if (reading := reading_of(side)) and reading.lines else None for side in sides]
    counts = [{kind.value: float(each.count(kind)) for kind in Kind} if each else {} for each in readings]
    return Breakdown("counted", counts) if any(any(each.values()) for each in counts) else None


def _predicted(sides: Sequence[Side]) -> Breakdown:
    """In the terms of a verdict's causes: for the work of an old trip, unless the two do nearly the same."""
    old, new = sides[0].result, sides[-1].result
    before, after = old.predicted, new.predicted
    if not (before and after and before.model == after.model and before.trips and after.trips and len(sides) > 1):
        alone = after or before
        parts = [_trip(alone, 1, alone.trips) if alone and side.result.predicted is alone else {} for side in sides]
        return Breakdown("predicted", [{k: v for k, v in each.items() if k != MATRIX} for each in parts])
    work = work_ratio(old, new)
    trips = after.trips / work / before.trips
    scale = 1 if 1 / SAME_TRIPS < trips < SAME_TRIPS else trips
    were, are = _trip(before, 1, before.trips), _trip(after, scale, before.trips, work)
    # Matrix work is no stall, and would dwarf them. It is shown only where it is part of the change.
    if abs(are[MATRIX] - were[MATRIX]) < LEAST_OF_CALL * before.cycles_per_trip:
        del were[MATRIX], are[MATRIX]
    return Breakdown("predicted", [were, are], scale != 1)


def _trip(prediction: Prediction, scale: float, trips: float, work: float = 1) -> dict[str, float]:
    """The rest of the call is shared out among that many trips, so that the parts add up to the whole."""
    rest = prediction.cycles / work / trips - prediction.cycles_per_trip * scale if trips else 0
    return parts_of_trip(prediction, scale) | {OUTSIDE: max(rest, 0)}


def breakdown_chart(found: Breakdown, titles: Sequence[str], axis: str, link: str) -> tuple[pd.DataFrame, Spec]:
    """A bar for each reason and side, the old above the new."""
    shown = [(title, parts) for title, parts in zip(titles, found.parts, strict=True) if parts]
    form = "{:.1f}%" if found.basis == "measured" else "{:,.0f}"
    rows = [
        (reason, title, parts.get(reason, 0), form.format(parts.get(reason, 0)), link)
        for reason in found.reasons
        for title, parts in shown
    ]
    table = pd.DataFrame(rows, columns=["reason", "side", "value", "text", "link"])
    order = [title for title, _ in shown]
    colours = {"domain": order, "range": [GREY, BLUE][-len(order) :]}
    words = {"labelFontSize": 13, "labelColor": INK, "labelLimit": 220, "ticks": False, "domain": False}
    return table, {
        "height": (BAR_PIXELS * len(shown) + 10) * len(found.reasons),
        "encoding": {
            "y": name("reason", sort=found.reasons, axis=words, scale={"paddingInner": 0.25}),
            "yOffset": name("side", sort=order),
            "x": number(
                "value",
                axis,
                scale={"domain": [0, 1.15 * table["value"].max()]},
                axis={"tickCount": 5, "labelFlush": True},
            ),
            "tooltip": [name("reason", "Reason"), name("side", "Triton"), name("text", axis)],
            **charts.leads(),
        },
        "layer": [
            layer({"type": "bar"}, color=name("side", scale=colours, legend={"orient": "top", "title": None})),
            layer({"type": "text", "align": "left", "dx": 4, "color": INK}, text=name("text")),
        ],
    }
