"""Lists a suite and builds its cases in workers. What was built before comes from the cache."""

import functools
import importlib.metadata
import os
from pathlib import Path
from typing import Any

import msgspec
from packaging.version import InvalidVersion, Version

from .. import cache
from ..build.artifact import Artifact, CaseInfo
from ..build.dependencies import Dependencies, compiler_variables, content_digest
from ..errors import UserError
from ..files import digest_of, digest_sources
from ..gpu.presence import HIDDEN_GPUS
from ..settings import Config
from ..suite import import_root
from ..targets import Target
from ..tritons import Triton
from ..workers import Pool, WorkerError
from .builds import Build

JOBS = "flopwatch.build.recorder.jobs"
# Artifacts kept for one case and Triton, such as those of a pull request and of its base.
VARIANTS = 8
RECORDER_SOURCES = ("build/**/*.py", "code/*.py", "tensors.py", "targets.py", "case.py")


class _Variant(msgspec.Struct):
    dependencies: Dependencies
    artifact: str


class Builder:
    def __init__(self, pool: Pool, timeout: float) -> None:
        self.pool = pool
        self.timeout = timeout

    def cases(self, suite: Path, target: Target, triton: Triton | None) -> list[CaseInfo]:
        environment = (triton.environment(target.name) if triton else {}) | HIDDEN_GPUS
        try:
            return self.pool.call(environment, f"{JOBS}:list_cases", suite, target, seconds=self.timeout)
        except WorkerError as error:
            raise UserError(f"Cannot import the suite {suite.name}. {error}") from None

    def build(self, suite: Path, case: CaseInfo, target: Target, triton: Triton, config: Config) -> Build:
        made = functools.partial(Build, suite, case, target.name, triton.info, config)
        if reason := _why_unsupported(case, target, triton):
            return made(Artifact("unsupported", reason))
        environment = triton.environment(target.name) | config.variables
        key = digest_of(
            str(suite.relative_to(import_root(suite))),
            case.name,
            target.name,
            triton.info.id,
            compiler_variables(os.environ, config.variables),
            [_plugin_digest(path) for path in config.plugins],
            _recorder_version(),
        )
        variants = cache.recall("builds", key, list[_Variant]) or []
        digests: dict[Path, Any] = {}
        for variant in variants:
            holds = variant.dependencies.hold(suite, os.environ | environment, target, digests)
            if holds and (artifact := load_artifact(variant.artifact)):
                return made(artifact, False, environment)
        try:
            arguments = (suite, case.name, target, config.plugins)
            artifact, read = self.pool.call(
                environment | HIDDEN_GPUS, f"{JOBS}:build", *arguments, seconds=self.timeout
            )
        except WorkerError as error:
            artifact, read = Artifact("failed", str(error)), None
        if read is not None:
            cache.remember("builds", key, [_Variant(read, save_artifact(artifact)), *variants][:VARIANTS])
        return made(artifact, True, environment)


def save_artifact(artifact: Artifact) -> str:
    return cache.put_blob(msgspec.json.encode(artifact))


def load_artifact(name: str) -> Artifact | None:
    """None unless the cache holds it whole."""
    try:
        artifact = msgspec.json.decode(cache.get_blob(name), type=Artifact)
    except (cache.MissingBlob, msgspec.DecodeError):
        return None
    return artifact if all(map(cache.has_blob, set(artifact.blobs()))) else None


def _why_unsupported(case: CaseInfo, target: Target, triton: Triton) -> str | None:
    if target.name not in case.targets:
        return f"It needs {' or '.join(case.targets)}."
    try:
        too_old = case.min_triton and Version(triton.info.version).release < Version(case.min_triton).release
    except InvalidVersion:
        return None
    return f"It needs Triton {case.min_triton} or later." if too_old else None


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
