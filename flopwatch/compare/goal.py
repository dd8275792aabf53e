"""Measures until the verdict is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..core.schema import Figure
from ..core.settings import DEFAULT_FLOOR
from ..measure.protocol import COPIES, Session
from ..measure.stats import MAX_LOOKS, MIN_ROUNDS, paired_change
from .rules import decide
from .verdict import Verdict

FIRST_LOOK_ROUNDS = 32
# Long enough for the clock to follow a side's power draw.
VERDICT_BLOCK_SECONDS = 0.5
DEFAULT_BUDGETS = {Figure.PAIRED: 2.0, Figure.SUSTAINED: 120.0}


@dataclass(frozen=True)
class ForVerdict:
    """A verdict on every side against the first: rounds double until each is decided or the budget ends."""

    is_comparison: ClassVar[bool] = True
    figure: Figure = Figure.PAIRED
    floor: float = DEFAULT_FLOOR
    # How many verdicts share the error rate.
    comparisons: int = 1
    budget_seconds: float | None = None
    # Equal code is timed once. Only a test of the method itself turns this off.
    shortcut: bool = True

    def measure(self, session: Session, kernels: int, sustained: Sequence[int], floor: float | None) -> None:
        budget = (self.budget_seconds or DEFAULT_BUDGETS[self.figure]) * max(kernels - 1, 1)
        session.warm_up()
        done = 0
        if self.figure is Figure.SUSTAINED:
            session.pair(MIN_ROUNDS)
        for _ in range(MAX_LOOKS):
            # A tenth is kept back, since a round's length is only an estimate.
            left = 0.9 * (budget - session.gpu_seconds)
            if self.figure is Figure.PAIRED:
                rounds = min(done or FIRST_LOOK_ROUNDS, session.rounds_in(left))
            else:
                rounds = min(done or MIN_ROUNDS, int(left / VERDICT_BLOCK_SECONDS / len(session.traces)))
            if done and rounds < COPIES:
                return
            series = self._add(session, rounds if done else max(rounds, MIN_ROUNDS))
            done = len(series[0])
            estimates = (
                paired_change(series[0], other, comparisons=self.comparisons, native=session.native)
                for other in series[1:kernels]
            )
            if all(
                decide(each, self.floor if floor is None else floor) is not Verdict.INCONCLUSIVE for each in estimates
            ):
                return

    def _add(self, session: Session, rounds: int) -> list[list[float]]:
        if self.figure is Figure.PAIRED:
            session.pair(rounds)
            return [trace.paired for trace in session.traces]
        session.pair_blocks(rounds, VERDICT_BLOCK_SECONDS)
        return [trace.sustained for trace in session.traces]
