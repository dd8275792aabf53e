"""Loads one of the checkout's files, and calls its launcher."""

import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from flopwatch import Unsupported
from flopwatch.suites.tutorial import sources

from ..schedule_hint import hint_is_required, schedule_hint, why_hint_is_unsupported
from .requirements import why_unsupported

# These would change a kernel under the same name.
KERNEL_VARIABLES = (
    *("GFX942_SWZ_VEC", "GFX942_SWZ_PER_PHASE", "GFX942_SWZ_MAX_PHASE", "TILE_MNK"),
    *("FA_Q_DIRECT_LDS", "FA_MASK_IMPL", "FA_SKIP_MASKED_WAVES", "FA_WG_TIMING"),
)


@dataclass(frozen=True)
class KernelFile:
    checkout: Path
    path: Path

    @property
    def source(self) -> sources.Source:
        return sources.source_of(self.path)

    @contextmanager
    def loaded(self) -> Iterator[Any]:
        """Its module. An error meanwhile is Unsupported if the file uses something that this Triton lacks."""
        try:
            yield _load(self)
        except Exception:
            if reason := why_unsupported(sources.words_used(self.checkout, self.path)):
                raise Unsupported(reason) from None
            raise


def hinted(launcher: Callable[..., Any]) -> Callable[..., Any]:
    """Left alone, the tutorial would ask for its scheduler itself, and get it from some Tritons only."""
    if reason := why_hint_is_unsupported():
        raise Unsupported(reason)
    if "schedule_hint" in inspect.signature(launcher).parameters:
        return partial(launcher, schedule_hint=schedule_hint())
    if hint_is_required():
        raise Unsupported("Its launcher takes no schedule_hint.")
    return launcher


@contextmanager
def compiled_with(module: Any, constants: Mapping[str, int]) -> Iterator[None]:
    """Meanwhile, where the module's launcher gives one of these constants as 1, its kernel gets this value instead.

    A problem of one tile, or one head, then runs as the first of many, on the machine code of the real size.
    """

    def run(original: Callable[..., Any], *args: Any, **given: Any) -> Any:
        return original(*args, **given | {name: value for name, value in constants.items() if given.get(name) == 1})

    kernels = {id(each): each for each in vars(module).values() if hasattr(each, "arg_names")}.values()
    for kernel in kernels:
        kernel.run = partial(run, kernel.run)
    try:
        yield
    finally:
        for kernel in kernels:
            del kernel.run


@cache
def _load(file: KernelFile) -> Any:
    """Nothing there is a package, and two different modules are named `common`."""
    for name in KERNEL_VARIABLES:
        os.environ.pop(name, None)
    sys.path[:0] = map(str, sources.import_path(file.checkout, file.path))
    sys.modules.pop("common", None)
    spec = importlib.util.spec_from_file_location(file.path.stem, file.path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
