"""The readings in any project's asv results folder."""

from pathlib import Path

from ...asv.reader import NO_UNIT, ROW_FIELDS, read_results
from .readings import Readings
from .units import split_unit, unit_named


def read_asv(folder: Path, paths: list[Path]) -> tuple[Readings, list[str]]:
    rows, damaged = read_results(folder, paths)
    # Commits of one date come in the same order on every machine.
    rows.sort(key=lambda row: row[ROW_FIELDS.index("commit")])
    readings = {name: [row[at] for row in rows] for at, name in enumerate(ROW_FIELDS)}
    pairs = zip(readings["unit"], readings["case"], strict=True)
    readings["unit"] = [_rate_in_name(case) or unit if unit == NO_UNIT else unit for unit, case in pairs]
    return readings, damaged


def _rate_in_name(case: str) -> str:
    """Such as that of `track_tflops`, whose author set no unit."""
    unit = split_unit(case.partition("(")[0].rpartition(".")[2])[1]
    return unit if unit_named(unit).higher else ""
