"""The errors and exit statuses that users see."""

import errno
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


def refuse_if_disk_is_full(error: BaseException) -> None:
    """A full disk is no fault of a case's, and must not be recorded as one."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise UserError(f"The disk is full ({error}). Free some space, as with `flopwatch cache prune`.") from None


def explain(error: BaseException) -> str:
    """An exception as the reason of a result: its type and message, then those of its root cause."""
    root = error
    while root.__cause__ is not None:
        root = root.__cause__
    parts = [error] if root is error else [error, root]
    return shorten("\n".join("".join(traceback.format_exception_only(part)).strip() for part in parts))


def shorten(text: str, limit: int = MAX_REASON_CHARS) -> str:
    """Keeps both ends of a long message: compilers put the place first and the complaint last."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]} [...] {text[-half:]}"
