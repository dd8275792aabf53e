"""What a check found."""

from typing import Literal

import msgspec

from ..schema import Status


class Check(msgspec.Struct, frozen=True):
    """`ok` with no `checked` means unchecked, and the reason says why."""

    status: Status
    reason: str | None = None
    checked: Literal["gpu", "emulator"] | None = None
    coverage: str | None = None
