"""What came of holding the new side's outputs against the old side's."""

import msgspec


class Agreement(msgspec.Struct, frozen=True):
    # What was compared. None if nothing was.
    coverage: str | None = None
    # How they differ, if that is by more than rounding explains; and in which autotune configuration of the new side.
    difference: str | None = None
    picks: tuple[int, ...] = ()
    # Why nothing was compared, or why these autotune configurations were not.
    obstacle: str | None = None
    unchecked_configs: int = 0
