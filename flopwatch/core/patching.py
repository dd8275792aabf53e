"""Ways to change another package's module, without importing it for that."""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any


def after_import(name: str, patch: Callable[[Any], object]) -> Callable[[], None]:
    """Calls `patch` with the module as soon as it has been imported. What it returns calls that off."""
    # Others may wrap the finder, so being off `sys.meta_path` is not enough to silence it.
    is_wanted, is_searching = True, False

    def cancel() -> None:
        nonlocal is_wanted
        is_wanted, sys.meta_path = False, [each for each in sys.meta_path if each is not finder]

    def load(execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        if is_wanted:
            cancel()
            patch(module)

    def find_spec(wanted: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        nonlocal is_searching
        if wanted != name or is_searching or not is_wanted:
            return None
        is_searching = True
        try:
            if spec := importlib.util.find_spec(name):
                wrap(spec.loader, "exec_module", load)
            return spec
        finally:
            is_searching = False

    finder: Any = SimpleNamespace(find_spec=find_spec)
    if name in sys.modules:
        patch(sys.modules[name])
    else:
        sys.meta_path.insert(0, finder)
    return cancel


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """From now on, `wrapper` is called in place of the function, and is given it first."""
    original = getattr(owner, name)
    call: Any = functools.wraps(original)(lambda *args, **kwargs: wrapper(original, *args, **kwargs))
    setattr(owner, name, staticmethod(call) if isinstance(inspect.getattr_static(owner, name), staticmethod) else call)
