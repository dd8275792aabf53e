"""What a check found."""

from typing import Literal, NamedTuple

import msgspec

from ..core.schema import Status

# For the coverage and the reason of a case that has neither a reference nor a check.
NO_VALUES = "values were not compared"
NO_REFERENCE = f"Its {NO_VALUES}, since the case has no reference."
HELD = "held against a real call"
NOT_HELD = f"Its recording could not be {HELD}"


class Check(msgspec.Struct, frozen=True):
    """`ok` with no `checked` means unchecked, and the reason says why."""

    status: Status
    reason: str | None = None
    checked: Literal["gpu", "emulator"] | None = None
    coverage: str | None = None
    unchecked_configs: int = 0
    # The autotune configuration that is wrong or failed, if one is.
    picks: tuple[int, ...] = ()


NO_TRITON = Check("ok", "Its own assertions were not run: they need its Triton here, which a bundle does not hold.")


class LiveOutcome(NamedTuple):
    """Of a live run."""

    check: Check
    # How the run's launches differ from the recorded ones, as the end of a sentence.
    departure: str | None = None

    @property
    def is_doubtful(self) -> bool:
        """It found a fault or a departure, or its real call raised an error."""
        return bool(self.check.status in ("wrong", "failed") or self.departure or NOT_HELD in (self.check.reason or ""))


def joined(first: Check, second: Check) -> Check:
    """Two checks of one build. The first says whether it counts as checked."""
    if failure := next((each for each in (first, second) if each.status != "ok"), None):
        return failure
    reason = " ".join(filter(None, (first.reason, second.reason))) or None
    coverage = "; ".join(filter(None, (first.coverage, second.coverage))) or None
    return Check("ok", reason, first.checked, coverage, first.unchecked_configs)


def departing(departure: str) -> str:
    return f"A real call differs from the recording: {departure}."


def not_held(why: str) -> Check:
    return Check("ok", f"{NOT_HELD}: {why}")
