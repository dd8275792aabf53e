"""The options of commands that a report tells its reader to run."""

import os

from ..core.schema import BASE_CONFIG, Result
from ..core.settings import Settings
from ..core.text import without_password


def selecting(result: Result) -> list[str]:
    """The options that select one series."""
    config = [] if result.config == BASE_CONFIG else ["--config", result.config]
    return ["-k", result.case, "--target", result.target, *config]


def locating(settings: Settings) -> list[str]:
    """The options for the same suite, Tritons, floor and blocks. A password in an address is left out."""
    given = {
        "--suite": settings.suite and os.path.relpath(settings.suite),
        "--triton-repo": settings.triton_repo and without_password(settings.triton_repo),
        "--build-command": settings.build_command,
        "--floor": settings.floor and str(settings.floor),
        "--settle-seconds": settings.settle_seconds and f"{settings.settle_seconds:g}",
        "--block-seconds": settings.block_seconds and f"{settings.block_seconds:g}",
    }
    return [word for option, value in given.items() if value for word in (option, value)]
