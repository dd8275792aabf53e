"""Lets a suite be imported for its inputs and references where its Triton is absent or too old."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock


class _AnyTriton(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes every import from `triton` succeed, with objects that accept any use."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if name.split(".")[0] == "triton" else None

    def exec_module(self, module: ModuleType) -> None:
        anything = MagicMock(__version__="0.0.0")
        vars(module)["__getattr__"] = lambda name: getattr(anything, name)


def fake_triton() -> None:
    """For the rest of this process."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "triton"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _AnyTriton())
