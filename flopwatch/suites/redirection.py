"""While the base's suite runs, whatever it asks of the working tree comes from the base."""

import builtins
import ctypes
import functools
import importlib.util
import io
import os
import runpy
import sys
import tokenize
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

import numpy.lib._datasource

from .base_tree import BaseTree, absolute

# Functions whose first argument is a path. numpy and tokenize, which reads a kernel's source, keep their own `open`.
FOLLOW_LINKS = {
    builtins: ("open",),
    io: ("open", "open_code"),
    os: ("open", "stat", "access", "listdir", "scandir", "chdir"),
    tokenize: ("open",),
    numpy.lib._datasource: ("open",),
    runpy: ("run_path",),
    ctypes: ("_dlopen",),
}
KEEP_LINKS = ("lstat", "readlink", "mkdir", "rmdir", "remove", "unlink", "rename", "replace")

_base: BaseTree | None = None


class WorkingTreeRead(BaseException):
    """The base reached the working tree by a way that cannot be redirected. No `except Exception` may swallow this."""


@contextmanager
def redirected(base: BaseTree) -> Iterator[None]:
    global _base
    _install()
    cwd, before, _base = Path.cwd(), dict(os.environ), base
    values = {
        name: os.pathsep.join(_moved(part) if part.startswith("/") else part for part in value.split(os.pathsep))
        for name, value in before.items()
    }
    moved = {name: value for name, value in values.items() if value != before[name]}
    os.environ.update(moved)
    os.chdir(base.cwd)
    try:
        yield
    finally:
        _base = None
        os.chdir(cwd)
        os.environ.update({name: before[name] for name in moved})


def _moved(path: Any, follow_links: bool = True) -> Any:
    if _base is None or not isinstance(path, str | bytes | os.PathLike):
        return path
    given = absolute(os.fsdecode(path))
    if (found := _base.locate(given, follow_links)) == given:
        return path
    return os.fsencode(found) if isinstance(path, bytes) else str(found)


@functools.cache
def _install() -> None:
    """For the rest of this process. All of it does nothing while no base is active."""
    for owner, names in FOLLOW_LINKS.items():
        for name in names:
            setattr(owner, name, _redirecting(getattr(owner, name), (0,)))
    for name in KEEP_LINKS:
        paths = (0, 1) if name in ("rename", "replace") else (0,)
        setattr(os, name, _redirecting(getattr(os, name), paths, follow_links=False))
    setattr(SourceFileLoader, "__init__", _redirecting(SourceFileLoader.__init__, (2,)))  # noqa: B010
    sys.meta_path[:] = map(_RedirectingFinder, sys.meta_path)
    sys.addaudithook(_refuse_working_tree)


def _redirecting(function: Callable[..., Any], paths: tuple[int, ...], follow_links: bool = True) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            args = tuple(_moved(arg, follow_links) if index in paths else arg for index, arg in enumerate(args))
        return function(*args, **options)

    return call


class _RedirectingFinder:
    """Gives a finder the base's folders, and corrects one with paths of its own, as editable installs have."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if _base and (path is not None or self._finder is PathFinder):
            path = [_moved(folder) for folder in (sys.path if path is None else path)]
        spec = self._finder.find_spec(name, path, target) if hasattr(self._finder, "find_spec") else None
        if not (spec and spec.has_location) or (origin := _moved(spec.origin)) == spec.origin:
            return spec
        return importlib.util.spec_from_file_location(name, origin) if Path(origin).is_file() else None


def _refuse_working_tree(event: str, args: tuple[Any, ...]) -> None:
    if _base is None or event not in ("open", "subprocess.Popen"):
        return
    words = args[:1] if event == "open" else args[1]
    paths = (absolute(os.fsdecode(word)) for word in words if isinstance(word, str | bytes | os.PathLike))
    for path in filter(_base.is_of_working_tree, paths):
        # Bytecode is looked for beside an ignored module, and a program may be told of folders for harmless reasons.
        if path.parent.name != "__pycache__" if event == "open" else not path.is_dir():
            _base.refusal.write_bytes(os.fsencode(path))
            raise WorkingTreeRead(f"The base tried to read {path} in the working tree.")
