"""Notes what a build reads, so that a later one can tell whether it would come out the same."""

import os
import sys
import time
from pathlib import Path
from types import FrameType
from typing import Any

from ...core.files import digest_of
from ...suites.finding import import_root
from ...suites.libraries import is_library, is_users_module
from ..cache import Dependencies, content_digest


class Watch:
    """Notes the modules that users' code imports, and the files and variables that it reads."""

    def __init__(self, suite: Path) -> None:
        self.root = import_root(suite)
        self.paths: set[Path] = set()
        self.variables: dict[str, str | None] = {}
        self._watching = False
        self._started = time.time()
        self._modules = set(sys.modules)

    def __enter__(self) -> "Watch":
        read = type(os.environ).__getitem__
        before = dict(os.environ)

        def noting(environment: Any, name: str) -> str:
            if self._watching and isinstance(name, str) and self._asked_by_user(sys._getframe(1)):
                self.variables[name] = before.get(name)
            return read(environment, name)

        setattr(type(os.environ), "__getitem__", noting)  # noqa: B010
        sys.addaudithook(self._audit)
        self._watching = True
        return self

    def __exit__(self, *_: object) -> None:
        self._watching = False

    def source_digest(self) -> str:
        """Of the user's own files that were read so far. Those outside the suite's root count by content alone."""
        files = self._files()
        inside = {name: value for name, value in files.items() if not Path(name).is_absolute()}
        outside = [value for name, value in files.items() if name not in inside and not is_library(Path(name))]
        return digest_of(inside, *sorted(filter(None, outside)))

    def data_digest(self) -> str:
        """Of the files other than modules, and the variables, that were read so far."""
        files = ((self.root / name, value) for name, value in self._files().items() if not name.endswith(".py"))
        return digest_of(
            sorted(v for path, v in files if v and path.is_file() and not is_library(path)), self.variables
        )

    def read(self, path: Path) -> str | None:
        """The digest of a file that the build is to depend on."""
        self.paths.add(path.absolute())
        return content_digest(path)

    def dependencies(self, answers: dict[str, int | str]) -> Dependencies | None:
        """None if a file changed meanwhile, since then it is unknown which version was built."""
        files = self._files()
        paths = [self.root / name for name in files]
        if any(path.is_file() and self._started <= path.stat().st_mtime <= time.time() for path in paths):
            return None
        return Dependencies(files, self.variables, dict(answers))

    def _files(self) -> dict[str, str | None]:
        modules = [(name, sys.modules[name]) for name in set(sys.modules) - self._modules]
        origins = [getattr(module, "__dict__", {}).get("__file__") for name, module in modules if is_users_module(name)]
        paths = self.paths | {Path(origin) for origin in origins if isinstance(origin, str)}
        return {
            str(path.relative_to(self.root) if path.is_relative_to(self.root) else path): content_digest(path)
            for path in sorted(paths)
        }

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not (self._watching and event in ("open", "os.listdir", "os.scandir", "exec")):
            return
        if event == "exec":
            # Catches modules that are loaded by path, and those whose import then fails.
            path = Path(getattr(args[0], "co_filename", ""))
            if path.is_relative_to(self.root) and "site-packages" not in path.relative_to(self.root).parts:
                self.paths.add(path)
        elif isinstance(args[0], str | os.PathLike) and self._asked_by_user(sys._getframe(1), through_libraries=True):
            path = Path(args[0]).absolute()
            writing = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
            if not writing and path.parts[1:2] not in (("proc",), ("sys",), ("dev",)):
                self.paths.add(path)

    def _asked_by_user(self, frame: FrameType | None, through_libraries: bool = False) -> bool:
        """Whether the nearest caller outside the standard library is users' code, not Triton's or our own."""
        while frame is not None:
            module = frame.f_globals.get("__name__") or ""
            package = module.partition(".")[0]
            if package == "importlib" or package.startswith("_frozen_importlib"):
                return False
            if package not in sys.stdlib_module_names and not (through_libraries and package == "torch"):
                return is_users_module(module)
            frame = frame.f_back
        return False
