"""What a unit or a heading says of a figure: its scale, and whether higher is better."""

import re
from functools import lru_cache
from typing import NamedTuple

SECONDS = "seconds"
# Nobody names a unit in more, and the search for one must stay quick.
MAX_CHARS = 200

_FRACTIONS = {"m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "milli": 1e-3, "micro": 1e-6, "nano": 1e-9}
_TIME = r"[mun]?s(?:ec(?:ond)?s?)?|ps|(?:milli|micro|nano)(?:s|sec(?:ond)?s?)?|minutes?|hours?"
_COUNTED = r"[kmgt]i?b|bytes|tok(?:en)?s?|[kmgtp]?(?:fl)?ops?|it(?:er|em)?s?|samples|steps|req(?:uest)?s?|im(?:age|g)s?"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


_RATES = (
    _words(rf"(?P<what>[a-z]*) ?(?:/|[ _-]?(?<![a-z])per[ _-]) ?(?P<per>{_TIME}|min|h)"),
    _words(rf"(?P<what>{_COUNTED})[ _](?P<per>s|sec)"),
    _words(r"(?P<what>[kmgtp]?(?:fl)?op|[kmgt]i?b(?=p)|gb|[qrfti](?=p))p?(?P<per>s)"),
)
_TIMES = _words(rf"(?P<time>{_TIME})(?:(?:/|[ _]per[ _])[a-z]+)?")
_STATED = _words(r"(?:(?P<higher>higher|bigger|more)|lower|smaller|less)[ _-]is[ _-]better")
_HIGHER = _words(r"throughput|bandwidth|speed-?up|efficiency|utili[sz]ation|hz")
_LOWER = _words(r"(?:run|wall)?times?(?![ _]?steps)|timings?|latency|duration|elapsed")
_COSTS = _words(r"(?:bytes|[kmgt]i?b|b(?=/)|cycles|instructions|allocs|joules)(?:/[a-z]+)?")
_PREFIXED = re.compile(r"([kmgtp]?)(i?)(flop|op|b)(?:s|ytes?)?")
# With one level inside, as in "Triton (Time (ms))".
_BRACKETS = re.compile(r"[(\[]((?:[^()\[\]]|\([^()]*\)|\[[^\[\]]*\])*)[)\]]$")


class Unit(NamedTuple):
    name: str
    # Units of one base convert into each other, by their scales.
    base: str
    scale: float = 1
    # None where the unit does not settle it, as with bytes or points.
    higher: bool | None = None

    @property
    def is_vague(self) -> bool:
        """Such as "latency", which has a direction and no scale."""
        return bool(_LOWER.fullmatch(self.name) or _HIGHER.fullmatch(self.name))


@lru_cache(maxsize=4096)
def unit_named(text: str) -> Unit:
    """The unit that the text is or holds. An unknown one stands for itself."""
    found = _find(_plain(text))
    return found[0] if found else Unit(text, text)


def is_unit(text: str) -> bool:
    return _find(_plain(text)) is not None


@lru_cache(maxsize=4096)
def split_unit(heading: str) -> tuple[str, str]:
    """What a heading says besides its unit, and the unit, or "" if it has none."""
    text = _plain(heading)
    if (brackets := _BRACKETS.search(text)) and not _STATED.search(text):
        if is_unit(brackets[1]):
            return text[: brackets.start()].strip(), brackets[1]
        text = text.removesuffix("()").strip()
    # Alone, S is the length of a sequence.
    if text.lower() == "s" or not (found := _find(text)):
        return text, ""
    start, end = found[1].span()
    return f"{text[:start]} {text[end:]}".strip(" _-"), text if found[1].re is _STATED else found[1][0]


def unit_in_name(name: str) -> str:
    """Of a file or a folder, as in "matmul-tflops". A time must come last, or "us-east" would be one."""
    unit = split_unit(name)[1]
    higher = unit_named(unit).higher
    return unit if higher or (higher is False and name.rstrip(")]").endswith(unit)) else ""


def _plain(text: str) -> str:
    text = text[:MAX_CHARS].strip().replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u")
    return re.sub(r"(?<=[a-z]{2})(?=(?:Ms|Us|Ns|Sec|Seconds|Per|Second|Time)(?![a-z]))", " ", text)


def _find(text: str) -> tuple[Unit, re.Match[str]] | None:
    if found := _STATED.search(text):
        return Unit(text, text.lower(), higher=bool(found["higher"])), found
    if found := next(filter(None, (pattern.search(text) for pattern in _RATES)), None):
        return _rate(found), found
    if times := list(_TIMES.finditer(text)):
        return Unit(SECONDS, SECONDS, _seconds(times[-1]["time"]), higher=False), times[-1]
    if found := _COSTS.search(text):
        what, slash, per = found[0].lower().partition("/")
        base, scale = _counted(what)
        return Unit(found[0], base + slash + per, scale), found
    if found := _HIGHER.search(text) or _LOWER.search(text):
        return Unit(found[0].lower(), found[0].lower(), higher=found.re is _HIGHER), found
    return None


def _rate(found: re.Match[str]) -> Unit:
    what, per = found["what"], found["per"].lower()
    base, scale = _counted(what.lower())
    if base in ("flop", "op") and scale > 1 and _seconds(per) == 1:
        name = f"{what[0]}{base}s".upper()
    elif base == "b" and scale > 1:
        name = f"{what.upper().replace('I', 'i')}/{per}"
    else:
        name = found[0] if found.re is _RATES[-1] else f"{what or 1}/{per}"
    return Unit(name, f"{base}/s", scale / _seconds(per), higher=True)


def _counted(what: str) -> tuple[str, float]:
    if not (parts := _PREFIXED.fullmatch(what)):
        return what.removesuffix("s"), 1
    return parts[3], (1024 if parts[2] else 1000) ** " kmgtp".index(parts[1] or " ")


def _seconds(time: str) -> float:
    time = time.lower()
    if time.startswith(("min", "h")):
        return 3600 if time.startswith("h") else 60
    return _FRACTIONS.get(time.partition("s")[0], 1)
