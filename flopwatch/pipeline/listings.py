"""A predicted hot loop with the source that it came from, for the results folder to keep."""

import linecache
import re
from collections import defaultdict
from pathlib import Path

import msgspec

from ..build.artifact import Artifact
from ..core import cache
from ..core.schema import ListingLine, LoopListing
from ..predict import Forecast, hot_loop

_FILE = re.compile(r'(?m)^\s*\.file\s+\d+\s+"([^"]*)"\s+"([^"]*)"')
_PLACE = re.compile(r"([^\s,]+):(\d+)")
# Lines of source that are kept on each side of one that has instructions.
CONTEXT_LINES = 2


def listing_blob(artifact: Artifact, forecast: Forecast, picks: tuple[int, ...] = ()) -> str | None:
    """None if there is no prediction, or if the cache no longer holds the code."""
    if not (artifact.problem and forecast.prediction(picks) and (loop := forecast.cost(picks).loop)):
        return None
    binaries = (launch.binary for launch in artifact.problem.recipe.launches())
    try:
        kernel, predicted = hot_loop(artifact, forecast, picks)
        files = _own_files(cache.get_blob(next(b.assembly for b in binaries if b.machine_hash == loop.machine_hash)))
    except cache.MissingBlob:
        return None
    lines, sources = [], defaultdict[str, dict[int, str]](dict)
    for line in predicted:
        # Of the calls that it was inlined into, the innermost that the user wrote.
        file, number = next(((f, int(n)) for f, n in _PLACE.findall(line.source) if f in files), ("", 0))
        lines.append(ListingLine(line.text, round(line.cycles, 1), file, number))
        for near in range(max(number - CONTEXT_LINES, 1), number + CONTEXT_LINES + 1) if file else ():
            if text := linecache.getline(files[file], near):
                sources[file][near] = text.rstrip()
    return cache.put_blob(msgspec.json.encode(LoopListing(kernel=kernel, lines=lines, sources=sources)))


def _own_files(assembly: bytes) -> dict[str, str]:
    """Their paths by their names. An instruction gives only a name, so one that two files share is left out."""
    paths = {Path(folder, name) for folder, name in _FILE.findall(assembly.decode())}
    names = [path.name for path in paths]
    own = (path for path in paths if not re.search(r"/triton/(language|experimental)/", str(path)))
    return {path.name: str(path) for path in own if names.count(path.name) == 1}
