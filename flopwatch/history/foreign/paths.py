"""What the path of a file says of the run that it holds."""

import math
import re
from pathlib import PurePath
from typing import NamedTuple

from .dates import instant

_DATE = re.compile(
    r"(?<![0-9a-z])(20\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?([0-3]\d)"
    r"(?:_?[T_ -]?([0-2]\d)[-_:.h]?([0-5]\d)(?:[-_:.m]?([0-5]\d))?Z?)?(?![0-9a-z])"
)
_EPOCH = re.compile(r"(?<![0-9a-z])1[5-9]\d{8}(?:\d{3})?(?![0-9a-z])")
_HASH = re.compile(r"(?<![0-9a-z])(?=[a-f]*\d|[a-f]{7})[0-9a-f]{7,40}(?![0-9a-z])")
_VERSION = re.compile(r"(?<![0-9a-z.])(?:v\d+\.\d+(?:\.\d+)?|\d+\.\d+\.\d+)(?:[-.]?(?:rc|dev|post)\d+)?(?![0-9a-z])")
_NUMBER = re.compile(r"(?<![0-9a-z])(?:run|build|night|nightly|job)[-_ ]?\d+(?![0-9a-z])|(?<![^/])\d+(?![^/_])")
# pytest-benchmark has a folder for each system and Python.
_PYTHON = re.compile(r"\w+-\w+-\d+\.\d+-\d\dbit")
# tritonbench makes each name unique with eight random characters.
_TEMPORARY = re.compile(r"op_(?P<name>.+)_[a-z0-9_]{8}")


class Origin(NamedTuple):
    # A hash, a date, a version or a number. Failing those, the name of the folder.
    run: str
    is_marked: bool
    time: float
    # What is left of the folders' names, and of the file's.
    folder: str
    name: str
    config: str


def origin_of(path: PurePath) -> Origin:
    """The path is relative to the history's folder. Its folders count before the file's own name."""
    config = next(filter(_PYTHON.fullmatch, path.parent.parts), "")
    folder = "/".join(part for part in path.parent.parts if part != config)
    temporary = _TEMPORARY.fullmatch(path.stem)
    stem = temporary["name"] if temporary else path.stem
    for patterns in ((_DATE, _EPOCH, _HASH, _VERSION), (_NUMBER,)):
        run, time, rest = _marks(folder, patterns)
        if run:
            name = _marks(stem, (_DATE,))[2].replace(run, "")
            # A size may have seven digits too.
            if (found := _HASH.search(name)) and not found[0].isdigit():
                run, name = found[0], name.replace(found[0], "")
            return Origin(run, True, time, _tidy(rest), _tidy(name), config)
        run, time, rest = _marks(f"{folder}/{stem}", patterns)
        if run:
            above, _, name = rest.rpartition("/")
            return Origin(run, True, time, _tidy(above), _tidy(name), config)
    return Origin(path.stem if temporary and not folder else folder, False, math.nan, _tidy(folder), stem, config)


def in_natural_order(name: str) -> list[tuple[str, int]]:
    """A key by which "run9" comes before "run10", and 3.9.0rc1 before 3.9.0."""
    name = re.sub(r"(?<=\d)[-.]?(?=(?:rc|dev)\d)", "\0", name)
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,100})", f"{name}\1")]


def _marks(text: str, patterns: tuple[re.Pattern[str], ...]) -> tuple[str, float, str]:
    """The name of the run, its time, and the rest of the text."""
    marks, time = {}, math.nan
    for pattern in patterns:
        if found := pattern.search(text):
            marks[pattern], text = found[0], text[: found.start()] + text[found.end() :]
            if pattern is _DATE:
                time = instant("{}-{}-{} {}:{}:{}".format(*found.groups("00")))
            elif pattern is _EPOCH:
                time = instant(found[0])
    return marks.get(_HASH) or " ".join(marks.values()), time, text


def _tidy(text: str) -> str:
    """A part with no letter, such as a folder for each month, names nothing."""
    return "/".join(part.strip(" _-.") for part in text.split("/") if any(map(str.isalpha, part)))
