"""What a move between two Tritons, configurations or runners does to a case, and to a card as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from statistics import geometric_mean
from typing import NamedTuple

from ...compare.verdict import Judgement
from ...core.schema import BASE_CONFIG
from .pairing import PointPair

BROKEN = ("wrong", "failed")


class Effect(StrEnum):
    """What the move does to a case. This is the order of the page."""

    BREAKS = "breaks"
    MENDED = "is mended"
    STILL_BROKEN = "works on neither side"
    LOSES = "loses"
    WINS = "wins"
    NEWLY_SUPPORTED = "is newly supported"
    INCONCLUSIVE = "is inconclusive"
    UNDECIDED = "could not be compared"
    STAYS = "shows no clear change"


@dataclass(frozen=True)
class CaseMove:
    pair: PointPair
    effect: Effect
    # The word of `flopwatch compare`, if there are two results with records to judge.
    verdict: str = ""
    # Changes of throughput, as fractions. A case that has the first lacks the second.
    measured: float | None = None
    predicted: float | None = None
    causes: Sequence[str] = ()
    judgement: Judgement | None = None
    # For each file that the verdict needed and had to do without, a sentence that names it.
    lost_files: Sequence[str] = ()

    @property
    def size(self) -> float | None:
        return self.predicted if self.measured is None else self.measured

    @property
    def key(self) -> str:
        """What a link calls it. The part from the "@" on may be left out."""
        point = self.pair.point
        config = "" if point.config in ("", BASE_CONFIG) else f" with {point.config}"
        return point.case + f" on {point.target}" * bool(point.target) + f"{config}@{point.machine}"


class Overall(NamedTuple):
    # Of throughput: the geometric mean, as a fraction.
    change: float
    cases: int
    is_measured: bool


@dataclass(frozen=True)
class CardMove:
    name: str
    # By effect, the largest change first.
    cases: Sequence[CaseMove]

    def those(self, *effects: Effect) -> list[CaseMove]:
        return [case for case in self.cases if case.effect in effects]

    @cached_property
    def overall(self) -> list[Overall]:
        """Over the cases that were timed, and over the others that were predicted."""
        groups = {True: [case.measured for case in self.cases], False: [case.predicted for case in self.cases]}
        ratios = {kind: [1 + size for size in sizes if size is not None] for kind, sizes in groups.items()}
        return [Overall(geometric_mean(each) - 1, len(each), kind) for kind, each in ratios.items() if each]

    @property
    def title(self) -> str:
        target = self.cases[0].pair.point.target
        return (self.name or "All benchmarks") + f" ({target})" * (target not in self.name)

    @property
    def is_on_one_side(self) -> bool:
        return not any(case.pair.old and case.pair.new for case in self.cases)
