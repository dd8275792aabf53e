"""What a check found."""

from typing import Literal

import msgspec

from ..core.schema import Status

# For the coverage and the reason of a case that has neither a reference nor a check.
NO_VALUES = "values were not compared"
NO_REFERENCE = f"Its {NO_VALUES}, since the case has no reference."


class Check(msgspec.Struct, frozen=True):
    """`ok` with no `checked` means unchecked, and the reason says why."""

    status: Status
    reason: str | None = None
    checked: Literal["gpu", "emulator"] | None = None
    coverage: str | None = None
    unchecked_configs: int = 0
    # The autotune configuration that is wrong or failed, if one is.
    picks: tuple[int, ...] = ()
