"""What a check found."""

from typing import Literal

import msgspec

from ..core.schema import Status

OUT_OF_TIME = "Not checked: the emulator ran out of time. Give the case small_inputs, or raise --check-seconds."


class Check(msgspec.Struct, frozen=True):
    """`ok` with no `checked` means unchecked, and the reason says why."""

    status: Status
    reason: str | None = None
    checked: Literal["gpu", "emulator"] | None = None
    coverage: str | None = None
    unchecked_configs: int = 0
    # The autotune configuration that is wrong or failed, if one is.
    picks: tuple[int, ...] = ()
