"""A script is told times that nobody measured. Whatever it then writes must not reach the user's files."""

import builtins
import io
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.files import digest
from ..libraries import is_users_module


@contextmanager
def writes_diverted() -> Iterator[None]:
    """What users' code writes with `open` goes to a temporary folder, where it can read it again."""
    original = builtins.open
    with tempfile.TemporaryDirectory(prefix="flopwatch-") as folder:

        def diverting(file: Any, mode: str = "r", *args: Any, **options: Any) -> Any:
            if isinstance(file, str | os.PathLike) and not options.get("opener"):
                diverted = Path(folder, digest(os.fsencode(Path(file).absolute())))
                if os.path.lexists(diverted) or (set(mode) & set("wxa") and _is_from_users_code()):
                    file = diverted
            return original(file, mode, *args, **options)

        vars(builtins)["open"] = vars(io)["open"] = diverting
        try:
            yield
        finally:
            vars(builtins)["open"] = vars(io)["open"] = original


def _is_from_users_code() -> bool:
    """Triton and torch keep their caches."""
    modules = (frame.f_globals.get("__name__") or "" for frame, _ in traceback.walk_stack(sys._getframe(2)))
    nearest = next(name for name in modules if name.partition(".")[0] not in {*sys.stdlib_module_names, "numpy"})
    return is_users_module(nearest)
