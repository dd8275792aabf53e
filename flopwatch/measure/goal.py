"""What a measurement is for, which decides when it has enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from .protocol import BLOCK_SECONDS, Session

# The GPU seconds for each case and Triton of a run, with a margin under the promised 3.
RUN_SECONDS = 2.8
PAIRED_SECONDS = 0.15


class Goal(Protocol):
    # Only the builds' ratios to each other matter, so baselines stay out, and a lone build is not timed.
    is_comparison: ClassVar[bool]

    @property
    def shortcut(self) -> bool:
        """Whether equal code is timed once."""

    def measure(self, session: Session, kernels: int, sustained: Sequence[int], floor: float | None) -> None:
        """The first `kernels` sides are the builds'. Those in `sustained` also need a sustained figure."""


@dataclass(frozen=True)
class ForRecord:
    """Both figures of every side, for a record."""

    is_comparison: ClassVar[bool] = False
    shortcut: bool = True

    def measure(self, session: Session, kernels: int, sustained: Sequence[int], floor: float | None) -> None:
        budget = RUN_SECONDS * kernels
        session.warm_up()
        session.pair(session.rounds_in(min(PAIRED_SECONDS * len(session.traces), budget / 4)))
        session.sustain(sustained, min(BLOCK_SECONDS, (budget - session.gpu_seconds) / len(sustained)))
