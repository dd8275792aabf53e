"""Makes every module of `triton` importable under this file's name too. It is copied beside a renamed fork."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from typing import Any


class _Alias:
    def __init__(self, name: str) -> None:
        self.name = name

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return ModuleSpec(name, self) if name.startswith(f"{self.name}.") else None  # type: ignore[arg-type]

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        # Python hands out whatever stands in sys.modules once a module has run.
        sys.modules[module.__name__] = importlib.import_module("triton" + module.__name__.removeprefix(self.name))


if "." not in __name__:
    sys.meta_path.insert(0, _Alias(__name__))
    sys.modules[__name__] = importlib.import_module("triton")
