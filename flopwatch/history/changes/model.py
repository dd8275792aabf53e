"""What a history's analysis reports."""

from collections import defaultdict
from typing import Literal

import msgspec

from ...core.errors import Exit
from ...core.schema import Interval

Cause = Literal["compiler", "kernel", "kernel and compiler", "machine", "unknown"]
State = Literal["open", "recovered", "accepted", "gain"]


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
    # Both sides were timed in the same rounds. Otherwise the change was read from the series' levels.
    paired: bool = False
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
    def kind(self) -> str:
        return "step" if self.until is None else "creep"


class Notice(msgspec.Struct, frozen=True, kw_only=True):
    """Something about a series that is not a change in speed."""

    series: str
    # "worse" is of a metric that passed its threshold.
    kind: Literal["wrong", "failed", "suspect", "worse", "stopped"]
    at: str
    text: str
    case: str = ""
    accepted: bool = False
    # The last sound point, if there is one, and the first after it.
    rows: tuple[int | None, int]


class Report(msgspec.Struct, frozen=True):
    changes: list[Change]
    notices: list[Notice]

    @property
    def open_losses(self) -> list[Change]:
        return [change for change in self.changes if change.state == "open"]

    def status(self, has_records: bool) -> Exit:
        """Only flopwatch's own records can tell a kernel's failure from a run that never took place."""
        broken = has_records and any(n.kind in ("wrong", "failed") and not n.accepted for n in self.notices)
        return Exit.PROBLEM if self.open_losses or broken else Exit.FINE


def by_commit(changes: list[Change]) -> list[list[Change]]:
    """The series that moved at one commit for one cause, worst first."""
    groups = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.remaining or change.change):
        groups[change.at, change.cause].append(change)
    return list(groups.values())
