"""When a build may be reused: its key, what it read, and its artifact in the cache."""

import functools
import importlib.metadata
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from ..core import cache
from ..core.errors import UserError
from ..core.files import digest_file, digest_of, digest_sources
from ..suites.finding import import_root
from ..targets import Target
from .artifact import Artifact
from .builds import Order

# Triton reads these in C++, where no watch sees it.
COMPILER_PREFIXES = ("TRITON_", "AMDGCN_", "LLVM_", "MLIR_", "PTXAS_", "NVPTX_", "DISABLE_", "USE_", "ALLOW_", "STORE_")
# Where Triton keeps files, and which library launches, change no code.
NOT_COMPILER = frozenset({"TRITON_CACHE_DIR", "TRITON_HOME", "TRITON_DUMP_DIR", "TRITON_LIBHIP_PATH"})
# Artifacts kept for one case and Triton, such as those of a pull request and of its base.
VARIANTS = 8
RECORDER_SOURCES = ("build/**/*.py", "suites/tensors.py", "targets/*.py", "case.py")


class Dependencies(msgspec.Struct, frozen=True):
    # Digests of files and folder listings. Paths under the suite's root are relative, so that it may move.
    files: dict[str, str | None]
    variables: dict[str, str | None]
    answers: dict[str, int | str]

    def hold(self, suite: Path, environment: Mapping[str, str], target: Target, digests: dict[Path, Any]) -> bool:
        """Whether all is as it was. `digests` remembers files from one call to the next."""
        root = import_root(suite)

        def current(path: Path) -> str | None:
            if path not in digests:
                digests[path] = content_digest(path)
            return digests[path]

        return (
            all(getattr(target, name, None) == value for name, value in self.answers.items())
            and all(environment.get(name) == value for name, value in self.variables.items())
            and all(current(root / name) == value for name, value in self.files.items())
        )


class _Variant(msgspec.Struct):
    dependencies: Dependencies
    artifact: str


class CachedBuilds:
    """The artifacts of one order. The key covers all that is known beforehand, and each variant what its build read."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.key = digest_of(
            str(order.suite.relative_to(import_root(order.suite))),
            order.case.name,
            order.target.name,
            order.triton.info.id,
            _compiler_variables(os.environ, order.config.variables),
            [_plugin_digest(path) for path in order.config.plugins],
            _recorder_version(),
        )
        self.variants = cache.recall("builds", self.key, list[_Variant]) or []

    def find(self, environment: Mapping[str, str]) -> Artifact | None:
        digests: dict[Path, Any] = {}
        for variant in self.variants:
            holds = variant.dependencies.hold(self.order.suite, environment, self.order.target, digests)
            if holds and (artifact := load_artifact(variant.artifact)):
                return artifact
        return None

    def add(self, artifact: Artifact, read: Dependencies) -> None:
        cache.remember("builds", self.key, [_Variant(read, save_artifact(artifact)), *self.variants][:VARIANTS])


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
    except OSError:
        return None


def _compiler_variables(environment: Mapping[str, str], also: Mapping[str, str]) -> dict[str, Any]:
    """The variables that steer the compiler, each with the content of the files that it names, such as plugins."""
    steering = {n: v for n, v in environment.items() if n.startswith(COMPILER_PREFIXES) and n not in NOT_COMPILER}
    return {
        name: (value, [_tree_digest(Path(part)) for part in value.split(os.pathsep) if os.sep in part or "." in part])
        for name, value in (steering | dict(also)).items()
    }


def _tree_digest(path: Path) -> Any:
    """Of a file, its content. Of a folder such as TRITON_OVERRIDE_DIR, what is two levels deep, where Triton looks."""
    try:
        stats = [(file.name, file.stat()) for file in sorted(path.glob("*/*"))]
    except OSError:
        stats = []
    return content_digest(path), [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]


def _plugin_digest(path: str) -> str:
    if (found := content_digest(Path(path))) is None:
        raise UserError(f"The plugin {path} does not exist. Correct its path in the configuration.")
    return found


@functools.cache
def _recorder_version() -> str:
    try:
        torch = importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        torch = None
    return digest_of(digest_sources(*RECORDER_SOURCES), torch)
