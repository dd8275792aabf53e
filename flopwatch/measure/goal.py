"""What a measurement is for, which decides when it has enough."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from ..core.schema import BlockLength, Figure
from ..core.settings import DEFAULT_FLOOR
from .protocol import COPIES, Session
from .stats import MAX_LOOKS, paired_change
from .trace import Trace
from .weighing import floor_of, weigh

# For each side, before the first look.
PAIRED_SECONDS = 0.1
# For one verdict. Longer blocks lengthen it in proportion.
DEFAULT_BUDGET = 15.0
# How long a measurement will take is only an estimate.
BUDGET_MARGIN = 0.97


class Contest(NamedTuple):
    """Who is who among the sides of a session."""

    # The old and the new side of each change that is wanted.
    pairs: Sequence[tuple[int, int]] = ()
    baselines: Sequence[int] = ()
    own_floor: float | None = None
    native: bool = False
    # The GPU seconds that went into the autotuner's picks.
    spent: float = 0.0


@dataclass(frozen=True)
class Goal:
    # Only the builds' ratios to each other matter, so baselines stay out, and a lone build is not timed.
    is_comparison: ClassVar[bool]
    most_looks: ClassVar[int]

    figure: Figure = Figure.AUTO
    floor: float = DEFAULT_FLOOR
    # How many verdicts share the error rate.
    comparisons: int = 1
    budget_seconds: float | None = None
    block: BlockLength = field(default_factory=BlockLength)
    # Equal code is timed once. Only a test of the method itself turns this off.
    shortcut: bool = True

    def measure(self, session: Session, contest: Contest) -> None:
        """Both figures of every side, and then more of the deciding one while a change is in doubt."""
        budget = self.budget_seconds or DEFAULT_BUDGET * max(self.block.whole_seconds / BlockLength().whole_seconds, 1)
        budget = BUDGET_MARGIN * budget * max(len(contest.pairs), 1) - contest.spent
        budget += session.seconds_for(contest.baselines, self.block)
        session.warm_up()
        session.pair(session.rounds_in(PAIRED_SECONDS * len(session.traces)))
        compared = {side for pair in contest.pairs for side in pair}
        lone = [side for side in range(len(session.traces)) if side not in compared and side not in contest.baselines]
        order = [*contest.baselines, *lone, *session.there_and_back(list(compared))]
        if self.figure is not Figure.PAIRED or session.gpu_seconds + session.seconds_for(order, self.block) <= budget:
            session.sustain(order, self.block, wait_for_load=not contest.baselines)
        for _ in range(self.most_looks - 1):
            if not self._look_again(session, contest, budget - session.gpu_seconds):
                return

    def _look_again(self, session: Session, contest: Contest, seconds: float) -> bool:
        """Whether it measured more."""
        doubts = {(a, b): self._doubt(session.traces[a], session.traces[b], contest) for a, b in contest.pairs}
        if sides := {side for pair, figure in doubts.items() if figure is Figure.SUSTAINED for side in pair}:
            order = session.there_and_back(list(sides))
            if fits := session.seconds_for(order, self.block) <= seconds:
                session.sustain(order, self.block)
            return fits
        rounds = min(len(session.traces[0].paired), session.rounds_in(seconds))
        if goes_on := any(doubts.values()) and rounds >= COPIES:
            session.pair(rounds)
        return goes_on

    def _doubt(self, old: Trace, new: Trace, contest: Contest) -> Figure | None:
        """The figure that needs more, if one does."""
        paired = paired_change(old.paired, new.paired, comparisons=self.comparisons)
        weighing = weigh(old.timing(), new.timing(), paired, self.figure, self.comparisons)
        estimate = weighing.estimate or paired
        floor = weighing.floor(floor_of(self.floor, contest.own_floor, contest.native), contest.native)
        if direction := estimate.direction(floor):
            # Two blocks a side may agree by chance. So what the paired rounds do not bear out is measured again.
            is_settled = direction * paired.change > floor / 2 or min(len(old.blocks), len(new.blocks)) > 2
        else:
            is_settled = estimate.is_within(floor)
        return None if is_settled else weighing.decided_by


@dataclass(frozen=True)
class ForRecord(Goal):
    is_comparison = False
    most_looks = 2


@dataclass(frozen=True)
class ForVerdict(Goal):
    """A verdict on every side against the first."""

    is_comparison = True
    most_looks = MAX_LOOKS
