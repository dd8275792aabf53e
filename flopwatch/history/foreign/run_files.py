"""The readings of many files as one history. What a file does not say comes from its path, or from the others."""

import math
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np

from ...core.errors import UserError, log
from .formats import Contents
from .paths import Origin
from .readings import Readings, field, joined
from .units import unit_in_name

# Files that were written closer together than this were probably copied or checked out, in no useful order.
APART_SECONDS = 2
_NAME_RUNS = "Start the name of each run's folder or file with its date, as in 2026-03-20"


@dataclass
class RunFile:
    path: Path
    origin: Origin
    contents: Contents

    @property
    def readings(self) -> Readings:
        return self.contents.readings


def combined(files: Sequence[RunFile], root: Path) -> tuple[Readings, list[str]]:
    """Also says why any file was left out."""
    summarised = {file.path.parent for file in files if file.contents.is_summary}
    files = [file for file in files if file.contents.is_summary or file.path.parent not in summarised]
    problems = _give_units(files, root)
    problems |= _give_times([file for file in files if file.path not in problems], root)
    files = [file for file in files if file.path not in problems]
    # Folders that hold all the files tell nothing apart.
    levels = zip(*(file.origin.folder.split("/") for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    parts = [_with_origin(file, file.origin.folder.split("/")[shared:]) for file in files]
    return _without_copies(parts), list(problems.values())


def _give_units(files: Sequence[RunFile], root: Path) -> dict[Path, str]:
    """From the same table in another run, since Triton has not always written them, or else from a name."""
    of_table: dict[str, set[str]] = defaultdict(set)
    units = {file.path: set(file.readings["unit"]) for file in files}
    for file in files:
        of_table[file.origin.name] |= units[file.path] - {""}
    problems = {}
    for file in (file for file in files if "" in units[file.path]):
        names = [file.origin.name, *reversed(file.origin.folder.split("/")), root.resolve().name]
        known = of_table[file.origin.name] if len(of_table[file.origin.name]) == 1 else ()
        if unit := next(filter(None, [*known, *map(unit_in_name, names)]), ""):
            file.readings["unit"] = [own or unit for own in file.readings["unit"]]
        else:
            case = file.readings["case"][list(file.readings["unit"]).index("")]
            problems[file.path] = (
                f"{file.path} gives no unit for {case[:80]}, so higher may be better or worse. Add the unit to the "
                'headings, as in "Triton (TFLOPS)" or "time (ms)", or end the name of the file or its folder with it.'
            )
    return problems


def _give_times(files: Sequence[RunFile], root: Path) -> dict[Path, str]:
    """To files that are one run each, and have no date in them or in their paths."""
    runs = [file for file in files if file.origin.is_marked or not any(field(file.readings, "commit"))]
    undated = [file for file in runs if math.isnan(file.origin.time) and np.isnan(field(file.readings, "time")).all()]
    if len(undated) < len(runs):
        return {file.path: f"{file.path} has no date, so its place is unknown. {_NAME_RUNS}." for file in undated}
    names = list(dict.fromkeys(file.origin.run for file in undated))
    # Names that differ only in their numbers are in order already.
    if len({re.sub(r"\d[\d.]*(?:-?(?:rc|dev|post)\d+)?", "0", name) for name in names}) > 1:
        times = _commit_times(names, root) or _file_times(undated, root)
        for file in undated:
            file.origin = file.origin._replace(time=times[file.origin.run])
    return {}


def _commit_times(names: list[str], root: Path) -> dict[str, float] | None:
    """If the folder lies in the repository whose commits name the runs."""
    if not (shutil.which("git") and all(re.fullmatch("[0-9a-f]{7,40}", name) for name in names)):
        return None
    command = ["git", "-C", str(root), "log", "--no-walk=unsorted", "--no-show-signature", "--format=%ct", "--stdin"]
    dates = subprocess.run(command, input="\n".join(names), capture_output=True, text=True).stdout.split()
    return dict(zip(names, map(float, dates), strict=True)) if len(dates) == len(names) else None


def _file_times(files: Sequence[RunFile], root: Path) -> dict[str, float]:
    times = {file.origin.run: file.path.stat().st_mtime for file in files}
    some = " and ".join(repr(name or ".") for name in list(times)[:2])
    if any(later - earlier < APART_SECONDS for earlier, later in pairwise(sorted(times.values()))):
        raise UserError(f"Nothing in {root} gives the order of its runs, such as {some}. {_NAME_RUNS}.")
    log.warning("The runs in %s have no dates, so they go by when their files were written. %s.", root, _NAME_RUNS)
    return times


def _with_origin(file: RunFile, folders: list[str]) -> Readings:
    origin, readings, rows = file.origin, dict(file.readings), len(file.readings["case"])
    if not math.isnan(origin.time) and np.isnan(field(readings, "time")).all():
        readings["time"] = [origin.time] * rows
    if not any(field(readings, "commit")):
        time = field(readings, "time")[0]
        is_dated = not (origin.is_marked or math.isnan(time)) and math.isnan(origin.time)
        name = f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}" if is_dated else origin.run or file.path.stem
        readings["commit"] = [name] * rows
    if folder := "/".join(filter(None, [*folders, origin.name * file.contents.is_told_by_name])):
        readings["folder"] = [folder] * rows
    if origin.config:
        readings["config"] = [origin.config] * rows
    return readings


def _without_copies(parts: list[Readings]) -> Readings:
    """A file that grows may be kept once for each run, so that each copy repeats the last."""
    seen: set[tuple[object, ...]] = set()
    for at, part in enumerate(parts if len(parts) > 1 else ()):
        names = ("case", "commit", "time", "value", "config", "machine", "host", "folder")
        keys = list(zip(*(map(str, field(part, name)) for name in names), strict=True))
        if any(key in seen for key in keys):
            parts[at] = {
                name: [item for item, key in zip(part[name], keys, strict=True) if key not in seen] for name in part
            }
        seen.update(keys)
    return joined(parts)
