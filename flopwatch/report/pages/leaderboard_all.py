"""The leaderboard of every operation: where a baseline still beats the best kernel, and where it does not."""

from collections.abc import Callable, Iterator, Sequence

from ...core.text import counted
from ..views.bars import BarRow, bar_panel
from ..views.field import Contender, RankedOperation
from ..views.links import history_link
from ..views.speed import LEVEL_WITHIN, SpeedUnit, figure
from .blocks import Beside, Block, Cell, Chart, Rows

# The table under the chart has the rest.
MAX_BARS = 16


def verdict(operations: Sequence[RankedOperation], card: str) -> str:
    behind, others = _sides(operations)
    ahead = sum((each.lead or 0) > 1 + LEVEL_WITHIN for each in others)
    alone = sum(each.lead is None and bool(each.best("kernel")) for each in operations)
    if not (behind or others):
        timed = (
            f"{counted(alone, 'operation')} timed, and no baseline to rank them against" if alone else "no timed kernel"
        )
        return f"The {card} has {timed}."
    total, level = counted(len(behind) + len(others), "operation"), len(others) - ahead
    text = (
        f"On the {card}, the best kernel beats every baseline in {ahead} of {total}, "
        f"is level in {level} and behind in {len(behind)}."
    )
    if behind and (rival := behind[0].best("baseline")):
        text += f" It is furthest behind in {behind[0].title}, at {behind[0].lead:.0%} of {rival.name}'s speed."
    return text + f" No baseline was timed for {counted(alone, 'other operation')}." * bool(alone)


def standings(operations: Sequence[RankedOperation], triton: str, address: Callable[[str], str]) -> Iterator[Block]:
    """`address` leads from an operation's title to its own leaderboard."""
    behind, others = _sides(operations)
    end = max((each.lead or 0 for each in behind + others), default=0)
    groups = {"Behind a baseline": behind, "Ahead or level": others}
    panels = [_leads(title, group, end, address) for title, group in groups.items() if group]
    if panels:
        yield Beside([[panel] for panel in panels]) if panels[1:] else panels[0]
    elif timed := [each for each in operations if each.timed]:
        yield _times(timed, address)
    worst_first = sorted(operations, key=lambda each: (not _broken(each), each.lead is None, each.lead))
    columns = ["Operation", "Best kernel", "Best baseline", "Kernel against baseline"]
    yield Rows(columns, [_row(each, triton, address) for each in worst_first], shown=5)


def _sides(operations: Sequence[RankedOperation]) -> tuple[list[RankedOperation], list[RankedOperation]]:
    """Those behind, worst first; and the others that have a baseline, best first."""
    compared = sorted((each for each in operations if each.lead), key=lambda each: each.lead or 0)
    count = sum((each.lead or 0) < 1 - LEVEL_WITHIN for each in compared)
    return compared[:count], compared[count:][::-1]


def _leads(title: str, operations: list[RankedOperation], end: float, address: Callable[[str], str]) -> Chart:
    rows = [
        BarRow(
            each.title,
            each.lead,
            f"{each.lead:.0%} of {theirs.name}",
            address(each.title),
            f"{ours.name}: {each.speed(ours)}. {theirs.name}: {each.speed(theirs)}.",
            tick=1,
        )
        for each in operations[:MAX_BARS]
        if (ours := each.best("kernel")) and (theirs := each.best("baseline"))
    ]
    key = ["Bar: the best kernel's measured speed.", "Tick: the best baseline's."]
    panel = bar_panel(rows, "solid", _counted(title, operations), key, form=".0%", reach=end)
    return Chart(*panel, f"{title}: each operation's best kernel, as a share of its best baseline's speed.")


def _times(operations: list[RankedOperation], address: Callable[[str], str]) -> Chart:
    fastest = {each.title: each.timed[0] for each in operations[:MAX_BARS]}
    times = {title: SpeedUnit.TIME.of(each.result, each.seconds) or 0 for title, each in fastest.items()}
    rows = [BarRow(title, time, figure(time), address(title), fastest[title].name) for title, time in times.items()]
    key = [f"Measured {SpeedUnit.TIME} of one call."]
    return Chart(*bar_panel(rows, "solid", _counted("The fastest", operations), key), "Each operation's fastest time.")


def _counted(title: str, operations: list[RankedOperation]) -> str:
    return f"{title}: {f'{MAX_BARS} of ' * (len(operations) > MAX_BARS)}{counted(len(operations), 'operation')}"


def _broken(operation: RankedOperation) -> list[Contender]:
    return [each for each in operation.contenders if each.is_broken]


def _row(operation: RankedOperation, triton: str, address: Callable[[str], str]) -> list[Cell]:
    def cell(best: Contender | None) -> Cell:
        if not best:
            return Cell("none timed", tone="quiet")
        return Cell(best.name, history_link(best.series, triton), remark=operation.speed(best))

    lead, broken = operation.lead, _broken(operation)
    is_clear = lead and abs(lead - 1) > LEVEL_WITHIN
    return [
        Cell(operation.title, address(operation.title), "bad", remark=f"{len(broken)} wrong or failing")
        if broken
        else Cell(operation.title, address(operation.title)),
        cell(operation.best("kernel")),
        cell(operation.best("baseline")),
        Cell(f"{lead:.0%}", tone="plain" if not is_clear else "good" if lead > 1 else "warn") if lead else Cell(""),
    ]
