"""A build runs a test or a script to learn its launches, not to judge it. So its assertions are told what they want."""

import linecache
import re
import sys
import traceback
from collections.abc import Sequence
from types import CodeType, FrameType

import torch

from ...core.places import is_users_file
from ..operands import constant_named
from ..recipe import Step, TorchOp, View

# A function of such a name launches kernels to test or time them, not to compute something.
HARNESS = re.compile(r"test|check|bench|verif|valid|main|<module>", re.IGNORECASE)
# These operators ask whether something is amiss.
FINDS_FAULTS = re.compile(r"(any|ne|gt|ge|isnan|isinf|logical_not|bitwise_not)\b")


class Assertions:
    def __init__(self, assume_all: bool = False) -> None:
        # How many values were assumed, and how many reads were there to check something.
        self.assumed = self.checks = 0
        self._assume_all = assume_all
        self._launchers: set[CodeType] = set()

    def note_launch(self) -> None:
        self._launchers |= {frame.f_code for frame in _users_frames()}

    def is_reading(self) -> bool:
        """Whether the value is read to check it. A launcher that goes by what it reads needs the true value."""
        frame = next((frame for frame in _users_frames() if frame.f_code in self._launchers), None)
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno) if frame else ""
        is_check = frame is None or bool(HARNESS.search(frame.f_code.co_name)) or "assert" in line
        self.checks += is_check
        return is_check or self._assume_all

    def assume(self, view: View, last: Sequence[Step]) -> torch.Tensor:
        """No error, no mismatch, and yes to whether all is well."""
        self.assumed += 1
        asks_for_faults = any(isinstance(step, TorchOp) and FINDS_FAULTS.match(step.name) for step in last)
        is_true = view.dtype == "bool" and not view.shape and not asks_for_faults
        return torch.full(view.shape, is_true, dtype=constant_named(view.dtype), device="cpu")


def _users_frames() -> list[FrameType]:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return [frame for frame in frames if is_users_file(frame.f_code.co_filename)]
