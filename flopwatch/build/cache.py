"""When a build may be reused: its key, what it read, and its artifact in the cache."""

import functools
import importlib.metadata
import os
import site
import stat
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..core import cache
from ..core.errors import UserError
from ..core.files import digest_file, digest_of, digest_sources
from ..suites.base_tree import BaseTree
from ..suites.finding import import_root
from ..suites.libraries import site_of
from ..tritons import linker
from .artifact import Artifact
from .builds import Order

# Triton reads these in C++, and torch's compiler at its import, where no watch sees it.
COMPILER_PREFIXES = (
    *("TRITON_", "AMDGCN_", "LLVM_", "MLIR_", "PTXAS_", "NVPTX_", "DISABLE_", "USE_", "ALLOW_", "STORE_"),
    *("TORCHINDUCTOR_", "TORCHDYNAMO_", "TORCH_COMPILE_"),
)
# Where Triton keeps files, and which library launches, change no code.
NOT_COMPILER = frozenset(
    {"TRITON_CACHE_DIR", "TRITON_HOME", "TRITON_DUMP_DIR", "TRITON_LIBHIP_PATH", "TORCHINDUCTOR_CACHE_DIR"}
)
# Artifacts kept for one case and Triton, such as those of a pull request and of its base.
VARIANTS = 8
RECORDER_SOURCES = ("build/**/*.py", "suites/**/*.py", "targets/*.py", "case.py", "core/errors.py", "core/places.py")


class SuiteFiles:
    """Names files alike for both sides of the gate. Those under the suite's root are relative, so it may move."""

    def __init__(self, suite: Path) -> None:
        self.base = BaseTree.holding(suite)
        self.root = self._in_working_tree(import_root(suite))

    def name(self, path: Path) -> str:
        path = self._in_working_tree(path)
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def locate(self, name: str | Path) -> Path:
        """The file that this side finds under the name."""
        return self.base.locate(self.root / name) if self.base else self.root / name

    def _in_working_tree(self, path: Path) -> Path:
        return self.base.unmirrored(path) if self.base else path


class Dependencies(msgspec.Struct, frozen=True):
    # Digests of files and folder listings, and the kinds of the paths that were only asked about.
    files: dict[str, str | None]
    kinds: dict[str, str | None]
    variables: dict[str, str | None]
    answers: dict[str, int | str]
    # False if the names that it asked for depend on where the suite lies, the working folder or what is installed.
    is_portable: bool


class _Variant(msgspec.Struct):
    dependencies: Dependencies
    artifact: str
    place: str


class Disk:
    """Looks at each path once. The cases of a suite that imports a large library all ask about the same thousands."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Any, ...], dict[str, str | None]] = {}
        self._lock = threading.Lock()

    def agrees(self, files: SuiteFiles, read: Dependencies) -> bool:
        def same(look: Callable[[Path], str | None], noted: dict[str, str | None]) -> bool:
            seen = self._seen.setdefault((look, files.root, files.base), {})
            seen |= {name: look(files.locate(name)) for name in noted.keys() - seen.keys()}
            return noted.items() <= seen.items()

        with self._lock:
            return same(kind_of, read.kinds) and same(content_digest, read.files)


class CachedBuilds:
    """The artifacts of one order. The key covers all that is known beforehand, and each variant what its build read."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.files = SuiteFiles(order.suite)
        self.key = digest_of(
            str(order.suite.relative_to(import_root(order.suite))),
            order.case.name,
            order.case.arguments,
            order.target.name,
            order.triton.info.id,
            order.triton.environment(order.target.name).get(linker.VARIABLE),
            _compiler_variables(os.environ, order.config.variables, self.files),
            [_plugin_digest(path, self.files) for path in order.config.plugins],
            os.environ.get("PYTHONPATH"),
            _recorder_version(),
        )
        self.place = digest_of(str(self.files.root), str(Path.cwd()), sys.prefix, _editable_installs())
        self.variants = cache.recall("builds", self.key, list[_Variant]) or []

    def find(self, environment: Mapping[str, str], disk: Disk) -> tuple[Artifact, Dependencies] | None:
        on_path = {*sys.path, *environment.get("PYTHONPATH", "").split(os.pathsep)}
        for variant in self.variants:
            read = variant.dependencies
            sites = filter(None, (site_of(Path(name)) for name in read.files))
            holds = (
                (variant.place == self.place or (read.is_portable and all(str(each) in on_path for each in sites)))
                and all(getattr(self.order.target, name, None) == value for name, value in read.answers.items())
                and all(environment.get(name) == value for name, value in read.variables.items())
                and disk.agrees(self.files, read)
            )
            if holds and (artifact := load_artifact(variant.artifact)):
                return artifact, read
        return None

    def add(self, artifact: Artifact, read: Dependencies) -> None:
        variant = _Variant(read, save_artifact(artifact), self.place)
        cache.remember("builds", self.key, [variant, *self.variants][:VARIANTS])


def save_artifact(artifact: Artifact) -> str:
    return cache.put_blob(msgspec.json.encode(artifact))


def load_artifact(name: str) -> Artifact | None:
    """None unless the cache holds it whole."""
    try:
        artifact = msgspec.json.decode(cache.get_blob(name), type=Artifact)
    except (cache.MissingBlob, msgspec.DecodeError):
        return None
    return artifact if all(map(cache.has_blob, set(artifact.blobs()))) else None


def content_digest(path: Path) -> str | None:
    try:
        if path.is_dir():
            return digest_of(sorted(child.name for child in path.iterdir() if child.name != "__pycache__"))
        return digest_file(path) if path.is_file() else None
    except (OSError, ValueError):
        return None


def kind_of(path: Path) -> str | None:
    """None if there is nothing at the path."""
    try:
        return "folder" if stat.S_ISDIR(path.stat().st_mode) else "file"
    except (OSError, ValueError):
        return None


@functools.cache
def _editable_installs() -> list[str | None]:
    """What tells Python of packages that lie outside its own folders."""
    folders = map(Path, [*site.getsitepackages(), site.getusersitepackages()])
    files = (file for folder in folders for name in ("*.pth", "_*editable*.py") for file in sorted(folder.glob(name)))
    return list(map(content_digest, files))


def _compiler_variables(environment: Mapping[str, str], also: Mapping[str, str], files: SuiteFiles) -> dict[str, Any]:
    """The variables that steer the compiler, each with the content of the files that it names, such as plugins."""
    steering = {n: v for n, v in environment.items() if n.startswith(COMPILER_PREFIXES) and n not in NOT_COMPILER}

    def contents(value: str) -> list[Any]:
        paths = (Path(part).absolute() for part in value.split(os.pathsep) if os.sep in part or "." in part)
        return [_tree_digest(files.locate(path)) for path in paths]

    return {name: (value, contents(value)) for name, value in (steering | dict(also)).items()}


def _tree_digest(path: Path) -> Any:
    """Of a file, its content. Of a folder such as TRITON_OVERRIDE_DIR, what is two levels deep, where Triton looks."""
    try:
        stats = [(file.name, file.stat()) for file in sorted(path.glob("*/*"))]
    except OSError:
        stats = []
    return content_digest(path), [(name, each.st_size, each.st_mtime_ns) for name, each in stats]


def _plugin_digest(path: str, files: SuiteFiles) -> str:
    if (found := content_digest(files.locate(Path(path).absolute()))) is None:
        raise UserError(f"The plugin {path} does not exist. Correct its path in the configuration.")
    return found


@functools.cache
def _recorder_version() -> str:
    try:
        torch = importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        torch = None
    return digest_of(digest_sources(*RECORDER_SOURCES), torch)
