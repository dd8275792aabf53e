"""What every reader gives, and how that becomes a history."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..table import History, frame
from .units import unit_named

# A name that stands by fewer commits than this may be that of a throwaway machine, or of one run.
LASTING_COMMITS = 3


class ToolReading(NamedTuple):
    """One figure, as its file has it."""

    case: str
    # NaN if the run failed.
    value: float
    unit: str
    # The direction, if the unit does not settle it.
    higher: bool = False
    low: float = math.nan
    high: float = math.nan
    # Only where the value does not tell.
    status: str = ""
    reason: str = ""
    commit: str = ""
    time: float = math.nan
    # Where it is known, it sets the order, so that an old commit that is timed again stays in its place.
    commit_time: float = math.nan
    config: str = ""
    machine: str = ""
    # These two join the configuration and the machine if they last.
    folder: str = ""
    host: str = ""
    # Only if the source has a way of its own to name series.
    series: str = ""
    source_hash: str = ""


# Readings by field, since a CSV file may have millions. A field with a default may be left out.
Readings = dict[str, Any]


def by_field(readings: Iterable[ToolReading]) -> Readings:
    rows = list(readings)
    return {name: [row[at] for row in rows] for at, name in enumerate(ToolReading._fields)}


def joined(parts: Sequence[Readings]) -> Readings:
    if len(parts) == 1:
        return parts[0]
    names = {"case", "value", "unit"}.union(*parts)
    return {name: [item for part in parts for item in field(part, name)] for name in names}


def field(readings: Readings, name: str) -> Sequence[Any]:
    return readings[name] if name in readings else [ToolReading._field_defaults[name]] * len(readings["case"])


def medians(readings: Iterable[ToolReading]) -> Iterator[ToolReading]:
    """The repetitions of one run are one point, with their range as its bounds."""
    groups = defaultdict(list)
    for reading in readings:
        groups[reading.case, unit_named(reading.unit)].append(reading)
    for group in groups.values():
        values = [each.value for each in group]
        if len(group) == 1 or any(map(math.isnan, values)):
            yield next((each for each in group if math.isnan(each.value)), group[0])
        else:
            yield group[0]._replace(value=statistics.median(values), low=min(values), high=max(values))


def as_history(readings: Readings, stamp: str, damaged: list[str]) -> History:
    """Readings without dates stay in the order that they have."""
    table = pd.DataFrame({name: _column(readings, name) for name in ToolReading._fields}, copy=False)
    if table.empty:
        return History(frame({"rank": []}), damaged=damaged, stamp=stamp)
    order = np.lexsort((table["time"], table["commit_time"].fillna(table["time"])))
    table["rank"] = np.argsort(order, kind="stable")
    for whole, part in (("config", "folder"), ("machine", "host")):
        names = [table[whole], _lasting(table[part], table["commit"])]
        table[whole] = _mapped(lambda *words: " ".join(filter(None, words)), *names)
    if table["series"].eq("").all():
        differing = [table[name] for name in ("config", "machine") if table[name].nunique() > 1]
        table["series"] = _mapped(_series_name, table["case"], *differing)
    is_rate = _convert(table, order)
    failed = pd.Series(pd.Categorical.from_codes(table["value"].isna().astype(np.int8), pd.Index(["ok", "failed"])))
    table["status"] = _mapped(lambda stated, seen: stated or seen, table["status"], failed)
    columns = {str(name): pd.Categorical(c) if c.dtype == "category" else c.to_numpy() for name, c in table.items()}
    rates = frozenset(table["series"][is_rate].unique())
    return History(frame(columns), damaged=damaged, stamp=stamp, rates=rates)


def _column(readings: Readings, name: str) -> Any:
    kind, rows = ToolReading.__annotations__[name], len(readings["case"])
    if kind is not str:
        return np.array(readings[name], kind) if name in readings else np.full(rows, ToolReading._field_defaults[name])
    if name not in readings:
        return pd.Categorical.from_codes(np.zeros(rows, np.int8), pd.Index([""]))
    codes, texts = pd.factorize(np.array(readings[name], object))
    # JSON can spell half of a character, which no table can hold.
    return pd.Categorical([text.encode(errors="replace").decode() for text in texts]).take(codes)


def _mapped(function: Any, *columns: pd.Series) -> pd.Categorical:
    """The function of each row, called once for rows that are alike."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = pd.factorize(key * len(column.cat.categories) + column.cat.codes.to_numpy())[0]
    firsts = pd.Series(key).drop_duplicates().index
    return pd.Categorical(list(map(function, *(column.iloc[firsts].tolist() for column in columns)))).take(key)


def _series_name(case: str, *places: str) -> str:
    return f"{case} [{', '.join(filter(None, places))}]" if any(places) else case


def _lasting(names: pd.Series, commits: pd.Series) -> pd.Series:
    """Hosted CI gives each run a new host. A series for each would have one point, and never a change."""
    if len(names.cat.categories) == 1:
        return names
    counts = commits.groupby(names, observed=True).nunique()
    brief = set(counts.index[counts < LASTING_COMMITS]) if counts.median() < 2 else set()
    return pd.Series(_mapped(lambda name: "" if name in brief else name, names))


def _convert(table: pd.DataFrame, order: np.ndarray) -> np.ndarray:
    """Puts each series in its latest unit, or in seconds, with lower as better. Returns which rows it inverted."""
    units, codes = [unit_named(text) for text in table["unit"].cat.categories], table["unit"].cat.codes.to_numpy()
    bases = pd.factorize(np.array([unit.base for unit in units], object))[0][codes]
    if (is_other := bases != bases[_latest(table["series"], order)]).any():
        # What was once measured in another kind of unit is another series.
        names = {int(base): units[code].name for base, code in zip(bases[order], codes[order], strict=True)}
        suffixes = pd.Series([f" in {names[base]}" for base in bases]).where(is_other, "").astype("category")
        for name in ("case", "series"):
            table[name] = _mapped(str.__add__, table[name], suffixes)
    latest = _latest(table["series"], order)
    shown = [unit_named(unit.name) for unit in units]
    factor = np.array([unit.scale for unit in units])[codes] / np.array([unit.scale for unit in shown])[codes[latest]]
    is_settled, is_higher = np.array([(unit.higher is not None, bool(unit.higher)) for unit in units]).T
    is_rate = np.where(is_settled[codes], is_higher[codes], table["higher"])[latest]
    with np.errstate(all="ignore"):
        value, low, high = (table[name].to_numpy() * factor for name in ("value", "low", "high"))
        for name, own, inverted in (("value", value, value), ("low", low, high), ("high", high, low)):
            figures = np.where(is_rate, np.where((inverted > 0) & (inverted < np.inf), 1 / inverted, np.nan), own)
            table[name] = np.where(np.isfinite(figures), figures, np.nan)
    table["unit"] = pd.Categorical([unit.name for unit in units]).take(codes[latest])
    return is_rate


def _latest(series: pd.Series, order: np.ndarray) -> np.ndarray:
    """For each row, the last row of its series."""
    codes, last = series.cat.codes.to_numpy(), np.zeros(len(series.cat.categories), np.int64)
    np.maximum.at(last, codes[order], np.arange(len(order)))
    return order[last][codes]
