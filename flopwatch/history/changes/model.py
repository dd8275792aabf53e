"""What a history's analysis reports."""

from collections import defaultdict
from typing import Literal

import msgspec

from ...core.errors import Exit
from ...core.schema import Figure, Interval
from ...core.text import percent, short

Cause = Literal["compiler", "kernel", "kernel and compiler", "autotuner", "machine", "unknown"]
# "aside" is of a loss that is not made good, on another line than the one that is followed.
State = Literal["open", "recovered", "accepted", "gain", "aside"]
# The notices that need attention as an open loss does.
BROKEN = ("wrong", "failed", "unsupported", "unchecked", "untimed")


class Change(msgspec.Struct, frozen=True, kw_only=True):
    """A step or a creep in one series."""

    series: str
    # The first commit after the change, and the last before it.
    at: str
    before: str
    # Of throughput, as a fraction.
    change: float
    interval: Interval | None = None
    # Where a creep had come all the way.
    until: str | None = None
    cause: Cause = "unknown"
    # Both sides were timed in one run. Otherwise the change was read from the series' levels, and has no figure.
    paired: bool = False
    figure: Figure | None = None
    paired_change: float | None = None
    sustained_change: float | None = None
    # The sustained figure should decide, but the record is too old to hold it.
    lacks_sustained: bool = False
    # How far the series' own points moved, if the machine moved them too.
    line_change: float | None = None
    state: State = "open"
    # What later changes have left of a loss, and where it was made good.
    remaining: float | None = None
    recovered_at: str | None = None
    case: str = ""
    code_hash: str = ""
    notes: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    # The rows of the history's table on either side.
    rows: tuple[int, int]

    @property
    def size(self) -> str:
        return percent(self.change) + " at equal clock" * self.lacks_sustained

    @property
    def remarks(self) -> list[str]:
        """Why the series' line may tell another story."""
        remarks = ["Its record has no sustained time of the older code, so the size is at equal clock."]
        moved = f"The machine moved the line too, so it shows {percent(self.line_change)} here."
        return remarks * self.lacks_sustained + [moved] * (self.line_change is not None)

    @property
    def kind(self) -> str:
        return "step" if self.until is None else "creep"


class Notice(msgspec.Struct, frozen=True, kw_only=True):
    """Something about a series that is not a change in speed."""

    series: str
    # "worse" is of a metric that passed its threshold. "note" is of a loss that is unsure or at equal clock only.
    kind: Literal[
        "wrong", "failed", "unsupported", "unchecked", "untimed", "suspect", "worse", "stopped", "note", "unconfirmed"
    ]
    at: str
    text: str
    case: str = ""
    accepted: bool = False
    # The last sound point, if there is one, and the first after it.
    rows: tuple[int | None, int]
    # Where the code that is wrong or failing today first was so.
    code_row: int | None = None
    # It is on another line than the one that is followed.
    aside: bool = False
    # Of a suspect's throughput, as a fraction, if the cycle model predicts a loss that is beyond its error.
    predicted_loss: float | None = None
    notes: tuple[str, ...] = ()
    links: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        return not (self.accepted or self.aside)

    @property
    def place(self) -> str:
        return short(self.at) + ", which is not followed" * self.aside


class Report(msgspec.Struct, frozen=True):
    changes: list[Change]
    notices: list[Notice]

    @property
    def open_losses(self) -> list[Change]:
        return [change for change in self.changes if change.state == "open"]

    @property
    def losses_aside(self) -> list[Change]:
        return [change for change in self.changes if change.state == "aside"]

    @property
    def broken(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.kind in BROKEN and notice.is_open]

    def status(self, has_records: bool) -> Exit:
        """Only flopwatch's own records can tell a kernel's failure from a run that never took place."""
        return Exit.PROBLEM if self.open_losses or (has_records and self.broken) else Exit.FINE


def by_commit(changes: list[Change]) -> list[list[Change]]:
    """The series that moved at one commit for one cause, worst first."""
    groups = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.remaining or change.change):
        groups[change.at, change.cause].append(change)
    return list(groups.values())
