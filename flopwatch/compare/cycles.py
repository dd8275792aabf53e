"""Where the cycle model says that the cycles of a change went."""

from ..core.schema import Prediction, Result
from .predictions import for_equal_work
from .work import work_ratio

# A part is named if it moved by this share of the old call's cycles, and by this share of the largest move.
LEAST_OF_CALL = 0.01
LEAST_OF_LARGEST = 0.2
PARTS_NAMED = 3
# Pipelining moves a trip or two out of a loop. Numbers of trips that are this close stand for trips of equal work.
SAME_TRIPS = 1.1
MATRIX = "matrix instructions"


def cycle_causes(old: Result, new: Result, direction: float) -> list[str]:
    """Of a gain if `direction` is positive, or else of a loss. There are none unless the model sees that too."""
    before, after, work = old.predicted, new.predicted, work_ratio(old, new)
    size = for_equal_work(before, after, work)
    if not (before and after and size and before.trips and after.trips) or size * direction <= 0:
        return []
    if abs(size) < LEAST_OF_CALL:
        return []
    trips = after.trips / work / before.trips
    scale = 1 if 1 / SAME_TRIPS < trips < SAME_TRIPS else trips
    unit = "cycles a trip" + ", for the work of an old trip" * (scale != 1)
    were, are = parts_of_trip(before, 1), parts_of_trip(after, scale)
    moves = {
        _sentence(name, were.get(name, 0), are.get(name, 0), unit): (are.get(name, 0) - were.get(name, 0))
        * before.trips
        for name in were | are
    }
    rest_was = max(before.cycles - before.trips * before.cycles_per_trip, 0)
    rest_is = max(after.cycles / work - before.trips * after.cycles_per_trip * scale, 0)
    place = "Launches, other steps and the limit of bandwidth" if old.body and new.body else "Outside the hot loop"
    moves[_sentence(place, rest_was, rest_is, "cycles a call" + ", for the old work" * (work != 1))] = (
        rest_is - rest_was
    )
    moves = {sentence: -cycles if size > 0 else cycles for sentence, cycles in moves.items()}
    least = max(LEAST_OF_CALL * before.cycles, LEAST_OF_LARGEST * max(moves.values()))
    named = sorted((each for each in moves if moves[each] >= least), key=moves.__getitem__, reverse=True)
    if named and scale != 1:
        count = _sentence("Trips of the hot loop, one after another", before.trips, after.trips, "a call")
        return [*named[:PARTS_NAMED], count]
    return named[:PARTS_NAMED]


def parts_of_trip(prediction: Prediction, scale: float) -> dict[str, float]:
    parts = {MATRIX: prediction.mfma_efficiency * prediction.cycles_per_trip} | prediction.stalls
    return {name: cycles * scale for name, cycles in parts.items()}


def _sentence(part: str, before: float, after: float, unit: str) -> str:
    return f"{part[:1].upper()}{part[1:]}: {before:,.0f} to {after:,.0f} {unit} (predicted)."
