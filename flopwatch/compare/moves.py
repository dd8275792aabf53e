"""What moving from one Triton to the next does, judged from a run that holds both. Nothing more is run."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from ..core.schema import TritonInfo
from ..pipeline.run import Run
from .pairs import comparable_sides, count_differing
from .rules import Rules
from .verdict import Judgement


class Move(NamedTuple):
    old: TritonInfo
    new: TritonInfo
    target: str
    judgements: list[Judgement]
    # How many cases apply to neither side.
    unsupported: int


def moves_in(run: Run, floor: float) -> Iterator[Move]:
    """From each Triton to the next, in the order in which they were asked for, on each target that has a case."""
    places = {(build.triton.name, build.series): index for index, build in enumerate(run.builds)}
    targets = dict.fromkeys(build.target for build in run.builds)
    for (old, new), target in product(pairwise(run.record.tritons), targets):
        series = dict.fromkeys(
            build.series for build in run.builds if build.target == target and build.triton.name in (old.name, new.name)
        )
        pairs = [(places.get((old.name, each)), places.get((new.name, each))) for each in series]
        both = [(run.builds[a], run.builds[b]) for a, b in pairs if a is not None and b is not None]
        rules = Rules(floor, max(count_differing(both), 1))
        if judgements := list(filter(None, (_judged(run, rules, *pair) for pair in pairs))):
            yield Move(old, new, target, judgements, len(pairs) - len(judgements))


def _judged(run: Run, rules: Rules, old: int | None, new: int | None) -> Judgement | None:
    if old is None or new is None:
        return rules.judge(*(None if index is None else run.sides[index] for index in (old, new)))
    tuned_as = partial(run.side_tuned_as, old), partial(run.side_tuned_as, new)
    return rules.judge(*comparable_sides(run.sides[old], run.sides[new], *tuned_as))
