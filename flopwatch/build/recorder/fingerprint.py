"""What a function would do, as plain values, without running it. Paths, comments and line numbers stay out."""

import dis
import enum
import functools
import importlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from ...case import lazy
from ...core.files import digest
from ...suites.libraries import is_library
from ...suites.tensors import storage_bytes

PLAIN = (type(None), type(...), bool, int, float, complex, bytes, range, slice, torch.dtype, torch.device, np.generic)


class Fingerprint:
    """Follows a value through code, defaults, closures, globals and imports, as far as these are the user's own."""

    def __init__(self, value: Any) -> None:
        self._texts: dict[str, None] = {}
        self._folders: dict[Path, None] = {Path(): None}
        # False if it holds an object that cannot be looked into.
        self.is_whole = True
        self._seen: dict[int, tuple[int, Any]] = {}
        self.parts = self._of(value)

    def files(self) -> list[Path]:
        """Those that its constants name, such as stored outputs: beside its code, or in a folder that they name."""
        texts = [text for text in self._texts if text.strip("./")]
        folders = [*self._folders, *(f / text for f in self._folders for text in texts if os.path.isdir(f / text))]  # noqa: PTH112
        return list(filter(os.path.isfile, dict.fromkeys(folder / text for folder in folders for text in texts)))

    def _of(self, value: Any, names: tuple[str, ...] = ()) -> Any:
        """`names` are the attributes that the code at hand may ask of a module."""
        if isinstance(value, str | Path):
            self._texts[str(value)] = None
            is_path = os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117 (Path raises on long text)
            # It differs from one checkout to the next, so a file counts by its content.
            return "a path" if is_path else repr(str(value))
        if isinstance(value, (*PLAIN, enum.Enum, np.dtype)):
            return repr(value)
        if isinstance(value, torch.Tensor):
            return tensor_essence(value)
        if isinstance(value, np.ndarray):
            return value.shape, str(value.dtype), digest(value.tobytes())
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if isinstance(value, set | frozenset):
            return sorted(str(self._of(item, names)) for item in value)
        if isinstance(value, tuple):
            return [self._of(item, names) for item in value]
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, FunctionType):
            return self._function(value)
        return self._of(self._contents(value), names)

    def _contents(self, value: Any) -> Any:
        if isinstance(value, list | Mapping):
            return tuple(value.items() if isinstance(value, Mapping) else value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_exceptiontable, value.co_names, value.co_consts
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if callable(value) and not _is_users(getattr(value, "__module__", None)) and hasattr(value, "__name__"):
            return value.__name__, getattr(value, "__wrapped__", None)
        self.is_whole = False
        return type(value).__name__

    def _function(self, function: FunctionType) -> Any:
        code, scope, cells = function.__code__, function.__globals__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                cells[name] = cell.cell_contents
        if code in lazy.__code__.co_consts:
            target = getattr(self._imported(cells["module"], cells["package"]), cells["name"], None)
            return self._of((target, cells["options"]))
        if not _is_users(scope.get("__name__"), code.co_filename):
            return function.__qualname__, self._of(getattr(function, "__wrapped__", None))
        names = tuple(dict.fromkeys(name for each in _nested(code) for name in each.co_names))
        used = {name: scope[name] for name in names if name in scope and name != "__file__"}
        imported = tuple(self._imported(name, scope.get("__package__")) for name in _imports(code))
        parts = (code, function.__defaults__, function.__kwdefaults__, cells, used, imported)
        self._folders[Path(code.co_filename).parent] = None
        return self._of(parts, names)

    def _module(self, module: ModuleType, names: tuple[str, ...]) -> Any:
        if not _is_users(module.__name__):
            return module.__name__
        used = [name for name in names if name in vars(module) and name != "__file__"]
        return [self._of(vars(module)[name], tuple(n for n in names if n != name)) for name in used]

    def _imported(self, name: str, package: str | None) -> ModuleType | None:
        """Imports what the function would, so that the build depends on that too."""
        try:
            return importlib.import_module(name, package)
        except Exception:
            return None


def tensor_essence(tensor: torch.Tensor) -> Any:
    """Its layout, and its values if it has any."""
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        values = None if tensor.is_meta else digest(storage_bytes(tensor).numpy().tobytes())
        return tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), str(tensor.dtype), values


def _is_users(module: str | None, file: str | None = None) -> bool:
    """The rest is known by its name alone."""
    loaded = getattr(sys.modules.get(module or "builtins"), "__dict__", {})
    file = file or loaded.get("__file__") or next(iter(loaded.get("__path__", ())), None)
    if (module or "builtins").partition(".")[0] in sys.stdlib_module_names or (loaded and not file):
        return False
    return not file or not is_library(Path(file))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imports(code: CodeType) -> Iterator[str]:
    """The modules that its import statements may name."""
    for each in _nested(code):
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                module = "." * level.argval + step.argval
                yield module
                yield from (f"{module}{'.' * bool(step.argval)}{member}" for member in members.argval or ())
