"""Assembly, in the one form that the loop finder reads for every target."""

from typing import NamedTuple


class ListedInstruction(NamedTuple):
    """One instruction."""

    # Without addresses, register numbers or comments.
    text: str
    # The labels that it bears, and those that it may jump to.
    labels: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    falls_through: bool = True
