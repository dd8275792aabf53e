"""What one run measured of two sides: they are of one record, or the new one's run replayed the old one's binaries."""

from ..core.schema import PairedChange, Timing
from ..measure.stats import Estimate, paired_change
from ..store.side import Side


def were_timed_together(old: Side, new: Side) -> bool:
    return old.record == new.record or _replay(old, new) is not None


def timings_of(old: Side, new: Side) -> tuple[Timing, Timing] | None:
    """From one run, if one timed both."""
    before = replay.timing if (replay := _replay(old, new)) else old.result.timing
    return (before, new.result.timing) if before and new.result.timing else None


def paired_estimate(old: Side, new: Side, comparisons: int) -> Estimate | None:
    """Of sides that were timed together."""
    if replay := _replay(old, new):
        return Estimate(replay.change, replay.interval)
    before, after = (side.samples.paired if side.samples else [] for side in (old, new))
    if not before or len(before) != len(after) or min(before + after) <= 0:
        return None
    return paired_change(before, after, comparisons=comparisons)


def _replay(old: Side, new: Side) -> PairedChange | None:
    replay = new.result.vs_last_run
    is_of_old = replay and replay.timing and replay.code_hash == old.result.code_hash
    return replay if is_of_old and old.record != new.record else None
