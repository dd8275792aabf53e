"""The `schedule_hint` that a configuration asks Gluon kernels to launch with."""

import inspect
import os

from flopwatch import Unsupported


def schedule_hint() -> str:
    """Empty under the base configuration."""
    return os.environ.get("FLOPWATCH_SCHEDULE_HINT", "")


def hint_option() -> dict[str, str]:
    """For a launch. It is empty without a hint, since older Tritons spell that differently."""
    if reason := why_hint_is_unsupported():
        raise Unsupported(reason)
    return {"schedule_hint": hint} if (hint := schedule_hint()) else {}


def why_hint_is_unsupported() -> str | None:
    if hint_is_required() and not _triton_knows(hint := schedule_hint()):
        return f"This Triton has no schedule_hint={hint!r}, which came after 3.9.0."
    return None


def hint_is_required() -> bool:
    """The built-in configurations want no build without their hint, so that their series hold no other."""
    return os.environ.get("FLOPWATCH_REQUIRE_HINT") == "1"


def _triton_knows(hint: str) -> bool:
    """No version or launch tells: 3.9.0 takes any hint and ignores it, and later commits share its number."""
    from triton.backends.amd import compiler

    source = inspect.getsource(compiler)
    return f'"{hint}"' in source or f"'{hint}'" in source
