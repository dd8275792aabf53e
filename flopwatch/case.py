"""What a suite is made of."""

import importlib
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from .core.places import calling_line
from .targets import TARGETS

MAX_NAME_CHARS = 200


class Unsupported(Exception):
    """Raised by a launcher or a baseline that needs another Triton, GPU or library. The message says which."""


@dataclass(frozen=True)
class Case:
    """One kernel at one dtype and shape. docs/reference/suites.md describes each field."""

    name: str
    inputs: Callable[[Any], Any]
    launch: Callable[..., Any]
    reference: Callable[..., Any] | None = None
    flops: float | None = None
    baselines: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    targets: Sequence[str] = tuple(TARGETS)
    min_triton: str | None = None
    tolerance: float | None = None
    bytes_moved: float | None = None
    small_inputs: Callable[[Any], Any] | None = None
    floor: float | None = None
    check: Callable[[list[Any], list[Any], list[Any]], object] | None = None
    check_races: bool = True
    # The line that made it, for an error that has no line of its own.
    place: str | None = field(default_factory=calling_line, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.targets, str):
            object.__setattr__(self, "targets", (self.targets,))
        if fault := self._fault():
            raise ValueError(f"Case {self.name!r}: {fault}")

    @property
    def compares_values(self) -> bool:
        return self.reference is not None or self.check is not None

    def _fault(self) -> str | None:
        if not (isinstance(self.name, str) and self.name.strip() and self.name.isprintable()):
            return "the name must be one line of text, such as 'gemm/mine/fp16'."
        if len(self.name) > MAX_NAME_CHARS:
            return f"the name may have at most {MAX_NAME_CHARS} characters."
        optional = [name for name in ("reference", "small_inputs", "check") if getattr(self, name) is not None]
        for name in ("inputs", "launch", *optional):
            if not callable(getattr(self, name)):
                return f"{name} must be a function, not {type(getattr(self, name)).__name__}."
        if not (isinstance(self.baselines, Mapping) and all(map(callable, self.baselines.values()))):
            return "baselines must map names to functions, such as {'torch': torch.matmul}."
        if not isinstance(self.check_races, bool):
            return f"check_races must be True or False, not {self.check_races!r}."
        for name in ("flops", "bytes_moved", "tolerance", "floor"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                return f"{name} must be a number, zero or more, not {value!r}."
        if not self.targets or any(target not in TARGETS for target in self.targets):
            return f"targets must be some of {', '.join(TARGETS)}, not {self.targets!r}."
        if self.min_triton is not None and not all(part.isdecimal() for part in str(self.min_triton).split(".")):
            return f"min_triton must be a release such as '3.8.0', not {self.min_triton!r}."
        return None


def lazy(path: str, **options: Any) -> Callable[..., Any]:
    """The function `module:name`, imported at its first call and given `options` on every call.

    A kernel module that one Triton cannot import then fails its own cases and no others.
    A leading dot is relative to the caller's package.
    """
    module, _, name = path.partition(":")
    if not (module and name):
        raise ValueError(f"lazy() takes 'module:function', not {path!r}.")
    package = sys._getframe(1).f_globals.get("__package__")

    def call(*args: Any) -> Any:
        return getattr(importlib.import_module(module, package), name)(*args, **options)

    return call
