"""The errors and exit statuses that users see."""

import logging
import traceback
from enum import IntEnum

# Warnings and progress notes. The command line prints them on standard error.
log = logging.getLogger("flopwatch")

MAX_REASON_CHARS = 1000


class Exit(IntEnum):
    FINE = 0
    PROBLEM = 1
    USAGE = 2
    INCONCLUSIVE = 3


class UserError(Exception):
    """Bad usage or input. The message names the cause and the remedy, and is shown without a traceback."""


def explain(error: BaseException) -> str:
    """An exception as the reason of a result: its type and message, then those of its root cause."""
    root = error
    while root.__cause__ is not None:
        root = root.__cause__
    parts = [error] if root is error else [error, root]
    return shorten("\n".join("".join(traceback.format_exception_only(part)).strip() for part in parts))


def shorten(text: str) -> str:
    """Keeps both ends of a long message: compilers put the place first and the complaint last."""
    half = MAX_REASON_CHARS // 2
    return text if len(text) <= MAX_REASON_CHARS else f"{text[:half]} [...] {text[-half:]}"
