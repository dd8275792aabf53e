"""What a column is for, where its cells say more than its heading."""

import re

from .dates import looks_like_date
from .headings import role_of, words_of
from .numbers import unit_of_cell

CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?", re.IGNORECASE)
_RELEASE = re.compile(r"v?\d+\.\d+\.\d+\w*")
_HASH = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,40}")
_SINCE_1970 = re.compile(r"1[4-9]\d{8}(\d{3}|\.\d+)?")
_DECIMAL = re.compile(r"\d+\.\d+")


def role_in_sheet(heading: str, sample: list[str], unit: str) -> str:
    """As `role_of`, or "run" for a column that is one run, "clock" for times of day, or "empty"."""
    role, words = role_of(heading), words_of(heading)

    def all_are(pattern: re.Pattern[str]) -> bool:
        return all(map(pattern.fullmatch, sample))

    if not role and (looks_like_date(heading) or _RELEASE.fullmatch(heading) or _HASH.fullmatch(heading)):
        return "run"
    if not sample:
        return role if role in ("series", "name", "commit", "figure", "value") else "empty"
    has_text = not all(map(str.isdigit, sample))
    if words == ["time"] and (all_are(CLOCK) or all_are(_SINCE_1970)):
        return "clock" if all_are(CLOCK) else "date"
    if role in ("", "figure") and has_text and all(map(looks_like_date, sample)):
        return "date"
    if not role and has_text and (all_are(_HASH) or (words == ["triton"] and any(map(_RELEASE.fullmatch, sample)))):
        return "version"
    if not role and (unit or all(map(unit_of_cell, sample))):
        return "figure"
    # A column of times may be headed "GPU" or "Kernel".
    return "" if role in ("name", "machine") and all_are(_DECIMAL) else role
