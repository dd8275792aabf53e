"""Keeps each suite's modules apart, so that two revisions of it can live in one process."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from .finding import import_root


@dataclass
class _Imported:
    """A suite's share of the interpreter."""

    folders: list[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    others: set[str] = field(default_factory=set)

    def enter(self) -> None:
        self.others = set(sys.modules)
        sys.path[:0] = self.folders
        sys.modules.update(self.modules)

    def leave(self) -> None:
        for name in set(sys.modules) - self.others:
            origin = Path(vars(sys.modules[name]).get("__file__") or self.folders[0] + "/")
            ours = origin.is_relative_to(self.folders[0]) and "site-packages" not in origin.parts
            if ours and name.partition(".")[0] not in ("flopwatch", "torch", "triton", *sys.stdlib_module_names):
                self.modules[name] = sys.modules.pop(name)
        for folder in self.folders:
            sys.path.remove(folder)


_suites: dict[Path, _Imported] = {}
_active: list[_Imported] = []


def activate(suite: Path) -> None:
    """Makes it the suite whose neighbours an `import` finds."""
    folders = [import_root(suite), *([suite.parent] if suite.is_file() else [])]
    imported = _suites.setdefault(suite, _Imported([str(folder) for folder in dict.fromkeys(folders)]))
    if not _active or _active[0] is not imported:
        if _active:
            _active.pop().leave()
        imported.enter()
        _active.append(imported)
