"""What a check found."""

from typing import Literal

import msgspec

from ..core.schema import Status


class Check(msgspec.Struct, frozen=True):
    """`ok` with no `checked` means unchecked, and the reason says why."""

    status: Status
    reason: str | None = None
    checked: Literal["gpu", "emulator"] | None = None
    coverage: str | None = None
    unchecked_configs: int = 0
    # The autotune configuration that is wrong or failed, if one is.
    picks: tuple[int, ...] = ()
