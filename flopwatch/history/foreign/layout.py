"""Which columns of a sheet name the series, which name the run, and which hold figures."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from .headings import is_spread, label_of, role_of, without_tails, words_of
from .numbers import NO_VALUE
from .roles import CLOCK, role_in_sheet
from .sheet import NUMBER, Sheet
from .units import SECONDS, split_unit, unit_named

# The cells that show what kind of column it is.
SAMPLE = 50
# Rates that are worked out from a time, and say nothing new beside it.
DERIVED = ("flop/s", "op/s", "b/s", "throughput", "bandwidth")


class FigureColumn(NamedTuple):
    at: int
    label: str
    # "" if the heading has none.
    unit: str


class SheetLayout:
    """Its numbers are those of columns."""

    def __init__(self, sheet: Sheet, is_named_run: bool) -> None:
        """`is_named_run` if the file's path says which run it holds."""
        self._sheet = sheet
        roles: dict[str, list[int]] = defaultdict(list)
        for at, heading in enumerate(sheet.header):
            roles[role_in_sheet(heading, self._sample(at), sheet.units[at])].append(at)
        self._roles = roles
        if is_named_run and not roles["date"] + roles["commit"]:
            roles["parameter"] += roles.pop("version", [])
            roles.pop("build", None)
        self.names = roles["series"][:1] or roles["name"]
        self.hosts, self.machines = roles["host"], roles["machine"]
        self.unit = next(iter(roles["unit"] + roles["metric"]), None)
        dates = sorted(roles["date"], key=lambda at: "commit" not in words_of(sheet.header[at]))
        self.dates = dates[:1] + roles["clock"][:1] * bool(dates)
        self.commit = next(iter(roles["commit"]), None)
        # Two Tritons that are both timed every night are two series.
        if dates or roles["commit"]:
            for at in self._telling_apart(roles["parameter"] + roles["metric"], roles["version"]):
                roles["version"].remove(at)
                roles["parameter"].append(at)
        # A build's number may be a count of repetitions, so a date names the run better.
        self.commit = next(iter(roles["commit"] + roles["version"] + roles["build"] * (not dates)), None)
        self.is_one_run = self.commit is None and not dates
        # A spreadsheet often has a column for each run.
        self.is_run_a_column = self.is_one_run and len(roles["run"]) > 1
        self.figures = [FigureColumn(at, "", "") for at in roles["run"]] if self.is_run_a_column else self._figures()
        self.parameters = self._parameters()

    def _sample(self, at: int) -> list[str]:
        return list(islice((cell for cell in self._sheet.columns[at] if cell.lower() not in NO_VALUE), SAMPLE))

    def _figures(self) -> list[FigureColumn]:
        header, roles = self._sheet.header, self._roles
        if roles["series"] and (exact := [at for at in roles["figure"] if header[at].lower() == SECONDS]):
            return [FigureColumn(exact[0], "", SECONDS)]
        named = [
            at for at in roles["figure"] + roles["value"] if self._is_numeric(at) or role_of(header[at]) == "figure"
        ]
        # A size is more often an input than a result.
        places = [at for at in named if not self._is_size(at)] or [at for at in named if at] or self._unnamed_figures()
        figures = [
            FigureColumn(at, label_of(header[at]), self._sheet.units[at] or split_unit(header[at])[1])
            for at in sorted(places)
            if not is_spread(header[at])
        ]
        if self.unit is None and any(figure.unit for figure in figures):
            figures = [figure for figure in figures if figure.unit or figure.at not in roles["value"]]
        return _distinct([each for each in figures if unit_named(each.unit).base != "speedup"] or figures, header)

    def _is_size(self, at: int) -> bool:
        heading = self._sheet.header[at]
        unit = split_unit(heading)[1]
        return bool(unit) and unit_named(unit).higher is None and not re.search("mem|peak|rss", heading.lower())

    def _is_numeric(self, at: int) -> bool:
        return any(map(NUMBER.fullmatch, self._sample(at)))

    def _unnamed_figures(self) -> list[int]:
        """As Triton wrote them before it added units: first the inputs, then a column for each provider."""
        unknown = sorted(self._roles[""] + self._roles["empty"] * self.is_one_run)
        if self.is_one_run:
            inputs = {0, *takewhile(lambda at: at == 0 or self._is_input(at), unknown[:-1])}
            unknown = [at for at in unknown if at not in inputs]
        return [at for at in unknown if self._sheet.header[at] and (self._is_numeric(at) or not self._sample(at))]

    def _is_input(self, at: int) -> bool:
        cells = self._sample(at)
        is_whole = all(re.fullmatch(r"-?\d+([.,]0*)?", cell) for cell in cells)
        return bool(cells) and (is_whole or not self._is_numeric(at))

    def _parameters(self) -> list[int]:
        roles, figures = self._roles, [figure.at for figure in self.figures]
        known = roles["parameter"] + roles["metric"]
        sizes = [at for at in roles["figure"] if self._is_size(at)]
        others = [at for at in roles[""] + sizes if at not in figures and self._sheet.header[at]]
        if self.is_one_run:
            return sorted(known + [at for at in others if at < min(figures, default=0)])
        if roles["series"]:
            # That column is a series' whole name, unless a run has it twice.
            known, others = [], known + roles["name"] + others
        return sorted(
            known + self._telling_apart(known, [at for at in others if not is_spread(self._sheet.header[at])])
        )

    def _telling_apart(self, known: list[int], others: list[int]) -> list[int]:
        """Those that tell rows apart in most runs of some series, with values that come back in most runs too."""
        columns, found = self._sheet.columns, list[int]()
        if not others:
            return found
        # Each row of a night may have its own time of day.
        runs = [CLOCK.split(cell)[0] for cell in columns[self.dates[0] if self.commit is None else self.commit]]
        series = _numbered([[""] * len(runs), *(columns[at] for at in self.names + self.hosts + self.machines)])
        rows = _numbered([series, runs, *(columns[at] for at in known)])
        for at in others:
            finer = _numbered([rows, columns[at]])
            each = runs, rows, finer, columns[at], _numbered([runs, columns[at]])
            times, before, after, values, returns = (_kinds(series, column) for column in each)
            # Numbers may be a reading, such as a temperature, and text that never repeats may be a log's name.
            least = 2 if self._is_numeric(at) or 2 * len(set(columns[at])) > len(runs) else 1
            if any(after[n] >= 1.5 * before[n] and returns[n] >= values[n] * max(least, times[n] / 2) for n in times):
                rows = finer
                found.append(at)
        return found


def _kinds(series: list[int], column: Sequence[object]) -> Counter[int]:
    """How many different values each series has."""
    return Counter(name for name, _ in set(zip(series, column, strict=True)))


def _numbered(columns: Sequence[Sequence[object]]) -> list[int]:
    """Rows that are alike get the same number."""
    numbers: dict[tuple[object, ...], int] = {}
    return [numbers.setdefault(row, len(numbers)) for row in zip(*columns, strict=True)]


def _distinct(figures: list[FigureColumn], header: list[str]) -> list[FigureColumn]:
    """One column for each thing that was measured, so that one loss is not reported several times."""
    central = {tuple(words_of(each.label)) for each in figures if without_tails(each.label) == words_of(each.label)}
    groups: dict[str, list[FigureColumn]] = defaultdict(list)
    for figure in figures:
        if tuple(words_of(figure.label)) in central or tuple(without_tails(figure.label)) not in central:
            groups[figure.label.lower()].append(figure)
    kept = []
    for group in groups.values():
        by_base: dict[str, FigureColumn] = {}
        for figure in sorted(group, key=lambda figure: "median" not in words_of(header[figure.at])):
            by_base.setdefault(unit_named(figure.unit).base, figure)
        if SECONDS in by_base:
            by_base = {base: figure for base, figure in by_base.items() if base not in DERIVED}
        kept += [each if len(by_base) == 1 else each._replace(label=header[each.at]) for each in by_base.values()]
    return sorted(kept)
