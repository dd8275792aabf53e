"""The check allows for the rounding that the code itself does, so a change could loosen its own check unseen."""

from ..core.floats import MANTISSAS, float_type
from ..core.schema import Result


def precision_changes(old: Result, new: Result) -> tuple[str, ...]:
    """A sentence for each way in which the new side is coarser. Records without these fields give none."""
    changes = []
    if _is_coarser(new.rounding, old.rounding):
        changes.append(f"Its code now rounds to {new.rounding}, not {old.rounding}, so its check allows more error.")
    for index, (before, now) in enumerate(zip(old.output_types, new.output_types, strict=False)):
        if _is_coarser(now, before):
            label = f"Output {index}" if len(new.output_types) > 1 else "The output"
            changes.append(f"{label} is now {now}, not {before}, so its check allows more error.")
    return tuple(changes)


def _is_coarser(name: str | None, other: str | None) -> bool:
    mine, theirs = float_type(name), float_type(other)
    return bool(mine and theirs and MANTISSAS[mine] < MANTISSAS[theirs])
