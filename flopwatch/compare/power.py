"""Says why a change under sustained load is not what it is at equal clock."""

from ..core.schema import Figure, Timing
from ..core.text import percent
from ..measure.stats import inverse
from .verdict import Judgement


def disagreement(judgement: Judgement, old: Timing, new: Timing, floor: float, work: float = 1) -> str | None:
    """If the figures differ by the floor, or in whether there is a loss. The new side does `work` times the work."""
    paired, sustained = judgement.paired_change, judgement.sustained_change
    if paired is None or sustained is None:
        return None
    low, high = (judgement.figure is Figure.SUSTAINED and judgement.interval) or (sustained, sustained)
    if abs(paired - sustained) < floor or low <= paired <= high:
        return f"{both_figures(paired, sustained)}." if (paired <= -floor) != (sustained <= -floor) else None
    if old.is_free_of_cap and new.is_free_of_cap:
        return f"{both_figures(paired, sustained)}, though the power cap held neither side down."
    cycles = inverse(paired)
    why = f"{_amount(cycles, 'fewer')} cycles"
    if old.joules and new.joules:
        energy = new.joules / work / old.joules - 1
        why += f" {'but' if energy * cycles < 0 else 'and'} {_amount(energy, 'less')} energy"
    return f"{both_figures(paired, sustained)}: {why} a call{_clock(old.clock_mhz, new.clock_mhz)}."


def both_figures(paired: float, sustained: float) -> str:
    return f"Throughput is {percent(paired)} at equal clock and {percent(sustained)} under sustained load"


def _amount(fraction: float, less: str) -> str:
    return f"{abs(fraction):.1%} {less if fraction < 0 else 'more'}"


def _clock(old: float | None, new: float | None) -> str:
    if not (old and new):
        return ""
    if round(old) == round(new):
        return f"; the clock stayed at {new:.0f} MHz"
    return f"; the clock {'rose' if new > old else 'fell'} from {old:.0f} to {new:.0f} MHz"
