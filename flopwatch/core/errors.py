"""The errors and exit statuses that users see."""

import errno
import logging
import traceback
from enum import IntEnum
from typing import Any

from .places import SourceLine, is_front_end_error, is_in_users_kernel, place_in, stacks_of, without_paths

# Warnings and progress notes. The command line prints them on standard error.
log = logging.getLogger("flopwatch")

MAX_REASON_CHARS = 1000
# The traceback behind each reason that this process has worded.
explained: dict[str, str] = {}


class Exit(IntEnum):
    FINE = 0
    PROBLEM = 1
    USAGE = 2
    INCONCLUSIVE = 3


class UserError(Exception):
    """Bad usage or input. The message names the cause and the remedy, and is shown without a traceback."""


class SuiteError(Exception):
    """The suite could not be imported. Under one Triton of several, that only fails its cases."""


def refuse_if_disk_is_full(error: BaseException) -> None:
    """A full disk is no fault of a case's, and must not be recorded as one."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise UserError(f"The disk is full ({error}). Free some space, as with `flopwatch cache prune`.") from None


def explain(error: BaseException) -> str:
    """An exception as the reason of a result: its place, and what it says."""
    return located(error, in_words(error))


def in_words(error: BaseException) -> str:
    """Its type and message, then those of its root cause."""
    chain = _with_causes(error)
    # Triton wraps an error once for each jitted function that it passes through.
    first = next(filter(is_in_users_kernel, reversed(chain)), error) if is_front_end_error(error) else error
    text, root = _summary(first), chain[-1]
    is_told = root is first or (is_front_end_error(first) and str(root) in text)
    return shorten(without_paths(text if is_told else f"{text}\n{_summary(root)}"))


def located(error: BaseException, text: str | None = None) -> str:
    """For a reason in other words than `explain` has: the error's place, then the text or else the error's message.

    If what it returns is part of a worker's answer, `--verbose` shows the error's traceback.
    """
    reason = at(place_of(error), shorten(without_paths(str(error) if text is None else text)))
    note_traceback(error, reason)
    return reason


def located_at(function: Any, text: str) -> str:
    """For what is wrong with a function's answer, where nothing was raised: the line that defines it, then the text."""
    if (code := getattr(function, "__code__", None)) is None:
        return text
    reason = at(place_in([SourceLine(code.co_filename, code.co_firstlineno)]), text)
    explained.setdefault(
        reason, "".join([*traceback.format_list([(code.co_filename, code.co_firstlineno, code.co_name, None)]), text])
    )
    return reason


def note_traceback(error: BaseException, reason: str) -> None:
    explained.setdefault(reason, "".join(traceback.format_exception(error)))


def place_of(error: BaseException) -> str | None:
    """Such as `ops/norm.py:40, from suite.py:12`. None if no users' code led to it."""
    return place_in(*stacks_of(_with_causes(error)))


def at(place: str | None, text: str) -> str:
    return f"{place}: {text}" if place else text


def shorten(text: str, limit: int = MAX_REASON_CHARS) -> str:
    """Keeps both ends of a long message: compilers put the place first and the complaint last."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]} [...] {text[-half:]}"


def _with_causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return chain


def _summary(error: Any) -> str:
    """Without the line numbers that some errors give in their own ways."""
    if is_front_end_error(error):
        code = "".join((error.src or "").split("\n")[error.node.lineno - 1 : error.node.lineno]).strip()
        return f"{type(error).__name__} in `{code}`\n{error.error_message or ''}".strip()
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    return "".join(traceback.format_exception_only(error)).strip()
