"""Patches torch's compiler. A release of torch that a patch does not fit costs only the launchers that compile."""

from collections.abc import Callable
from typing import Any

import torch

from ....core.errors import in_words
from ....core.patching import after_import
from ..refusal import Unrecordable

_misfits: list[Exception] = []


def patch(name: str, change: Callable[[Any], object]) -> None:
    """Changes a module as soon as it has been imported."""

    def attempt(module: Any) -> None:
        try:
            change(module)
        except (AttributeError, ImportError, LookupError, TypeError) as error:
            _misfits.append(error)

    after_import(name, attempt)


def require_patches() -> None:
    if _misfits:
        raise Unrecordable(
            f"flopwatch does not know the compiler of torch {torch.__version__} ({in_words(_misfits[0])})"
        )
