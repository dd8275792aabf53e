"""What a measurement is for, which decides when it has enough."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..schema import Metric
from ..stats import DEFAULT_FLOOR, MAX_LOOKS, MIN_ROUNDS, decide, paired_change
from .protocol import BLOCK_SECONDS, COPIES, Session

# The GPU seconds for each case and Triton of a run, with a margin under the promised 3.
RUN_SECONDS = 2.8
PAIRED_SECONDS = 0.15
FIRST_LOOK_ROUNDS = 32
# Long enough for the clock to follow a side's power draw.
VERDICT_BLOCK_SECONDS = 0.5


DEFAULT_BUDGETS = {Metric.PAIRED: 2.0, Metric.SUSTAINED: 120.0}


@dataclass(frozen=True)
class History:
    """Both figures of every side, for a record."""

    def measure(self, session: Session, kernels: int, sustained: Sequence[int], floor: float | None) -> None:
        """The first `kernels` sides are the builds'. Those in `sustained` also need a sustained figure."""
        budget = RUN_SECONDS * kernels
        session.warm_up()
        session.pair(session.rounds_in(min(PAIRED_SECONDS * len(session.traces), budget / 4)))
        session.sustain(sustained, min(BLOCK_SECONDS, (budget - session.gpu_seconds) / len(sustained)))


@dataclass(frozen=True)
class Decision:
    """A verdict on every side against the first: rounds double until each is decided or the budget ends."""

    metric: Metric = Metric.PAIRED
    floor: float = DEFAULT_FLOOR
    # How many verdicts share the error rate.
    comparisons: int = 1
    budget_seconds: float | None = None
    # Equal code is timed once. Only a test of the method itself turns this off.
    shortcut: bool = True

    def measure(self, session: Session, kernels: int, sustained: Sequence[int], floor: float | None) -> None:
        budget = (self.budget_seconds or DEFAULT_BUDGETS[self.metric]) * max(kernels - 1, 1)
        session.warm_up()
        done = 0
        if self.metric is Metric.SUSTAINED:
            session.pair(MIN_ROUNDS)
        for _ in range(MAX_LOOKS):
            # A tenth is kept back, since a round's length is only an estimate.
            left = 0.9 * (budget - session.gpu_seconds)
            if self.metric is Metric.PAIRED:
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
            if all(decide(each, self.floor if floor is None else floor) != "inconclusive" for each in estimates):
                return

    def _add(self, session: Session, rounds: int) -> list[list[float]]:
        if self.metric is Metric.PAIRED:
            session.pair(rounds)
            return [trace.paired for trace in session.traces]
        session.pair_blocks(rounds, VERDICT_BLOCK_SECONDS)
        return [trace.sustained for trace in session.traces]


Goal = History | Decision
