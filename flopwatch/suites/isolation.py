"""Keeps each suite's modules apart, so that two revisions of it can live in one process."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType

from .base_tree import BaseTree
from .finding import SuiteKind, import_root, kind_of_suite
from .libraries import is_library, is_users_module
from .redirection import redirected

Modules = dict[str, ModuleType]


class _Imported:
    """A suite's share of the interpreter: its modules, and its own `sys.path`."""

    def __init__(self, suite: Path) -> None:
        self.base = BaseTree.holding(suite)
        self.folders = list(dict.fromkeys([import_root(suite), *([suite.parent] if suite.is_file() else [])]))
        self.path = [*map(str, self.folders), *sys.path]
        if (kind := kind_of_suite(suite)) is not SuiteKind.CASES:
            # As Python does for a script; and such files are usually run from their project's root.
            self.path = [*[str(suite.parent)] * (kind is SuiteKind.SCRIPT), *self.path, str(Path.cwd())]
        self.modules: Modules = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        # What the working tree's suite imported from beyond its own folder is still loaded.
        hidden = _take_out(_lying_in([Path(self.base.root)], sys.modules)) if self.base else {}
        others, path, sys.path[:] = set(sys.modules), sys.path[:], self.path
        sys.path_importer_cache.clear()
        _put_in(self.modules)
        with redirected(self.base) if self.base else nullcontext():
            yield
        folders = self.folders[:1]
        if self.base:
            folders += [self.base.unmirrored(folders[0]), Path(self.base.root), Path(self.base.folder)]
        self.modules = _take_out(_lying_in(folders, set(sys.modules) - others))
        self.path, sys.path[:] = sys.path[:], path
        _put_in(hidden)


def _lying_in(folders: Sequence[Path], names: Iterable[str]) -> list[str]:
    def lies_there(name: str) -> bool:
        scope = getattr(sys.modules[name], "__dict__", {})
        places = map(Path, [scope["__file__"]] if scope.get("__file__") else scope.get("__path__") or ())
        return any(any(map(place.is_relative_to, folders)) and not is_library(place) for place in places)

    return [name for name in list(names) if name != "__main__" and is_users_module(name) and lies_there(name)]


def _take_out(names: Iterable[str]) -> Modules:
    modules = {name: sys.modules.pop(name) for name in names}
    for parent, _, child in (name.rpartition(".") for name in modules):
        getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)
    return modules


def _put_in(modules: Modules) -> None:
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent in sys.modules and parent not in modules:
            setattr(sys.modules[parent], child, module)
    sys.modules.update(modules)


_suites: dict[Path, _Imported] = {}
_activation = ExitStack()
_active: Path | None = None


def activate(suite: Path) -> None:
    """Makes it the suite whose neighbours an `import` finds, and whose revision the repository's paths lead to."""
    global _active
    if suite != _active:
        _activation.close()
        if suite not in _suites:
            _suites[suite] = _Imported(suite)
        _activation.enter_context(_suites[suite].active())
        _active = suite
