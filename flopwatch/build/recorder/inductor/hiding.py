"""Hides the recorder's modes from torch's compiler, which would trace into them, or give up at the sight of them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import torch
from torch.overrides import _get_current_function_mode_stack
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from .. import posing


class Modes(NamedTuple):
    """Torch's two stacks of modes, from the bottom up, and those that come back when torch calls users' code."""

    function: list[Any]
    dispatch: list[Any]
    entered: list[Any]

    @classmethod
    def current(cls) -> "Modes":
        return cls(_get_current_function_mode_stack(), _get_current_dispatch_mode_stack(), [*posing.entered])

    def put_in_place(self) -> None:
        for _ in range(torch._C._len_torch_function_stack()):
            torch._C._pop_torch_function_stack()
        for _ in range(torch._C._len_torch_dispatch_stack()):
            torch._C._pop_torch_dispatch_stack(None)
        for mode in self.function:
            torch._C._push_on_torch_function_stack(mode)
        for mode in self.dispatch:
            torch._C._push_on_torch_dispatch_stack(mode)
        posing.entered[:] = self.entered


# The modes as each compile that is under way found them.
_found: list[Modes] = []


@contextmanager
def hidden() -> Iterator[None]:
    """The user's own modes stay."""
    _found.append(modes := Modes.current())
    try:
        with _under(Modes(*([mode for mode in stack if not is_ours(type(mode).__module__)] for stack in modes))):
            yield
    finally:
        _found.pop()


def shown() -> AbstractContextManager[None]:
    """Within a compile, brings back the modes that the compiled code will run under."""
    return _under(_found[0] if _found else Modes.current())


def is_ours(module: str) -> bool:
    return module.startswith("flopwatch.") and not module.startswith("flopwatch.kernels")


@contextmanager
def _under(modes: Modes) -> Iterator[None]:
    before = Modes.current()
    modes.put_in_place()
    try:
        yield
    finally:
        before.put_in_place()
