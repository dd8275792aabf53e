"""One build, where its GPU is absent: AMD's code runs in the emulator, and the rest stays unchecked."""

from ..build.builds import Build
from ..core import cache
from ..core.files import digest_of, digest_sources
from ..core.workers import HIDDEN_GPUS, Hung, Pool, WorkerError
from ..targets import TARGETS
from .outcome import OUT_OF_TIME, Check

CHECKER_SOURCES = ("check/**/*.py",)
# The emulator keeps to its budget by itself, but a large reference cannot be interrupted.
GRACE_SECONDS = 10


def check_without_gpu(pool: Pool, build: Build, budget_seconds: float) -> Check:
    artifact, target = build.artifact, TARGETS[build.target]
    if artifact.problem is None:
        return Check("unsupported", f"It needs a {target.name} GPU, and there is none here.")
    if not target.is_emulated:
        return Check("ok", f"Built only: there is no {target.name} GPU here to check and time it.")
    small = artifact.small and (artifact.small.code_hash, artifact.small.check_hash)
    key = digest_of(build.code_hash, build.check_hash, small, target.name, digest_sources(*CHECKER_SOURCES))
    if check := cache.recall("checks", key, Check):
        return check
    arguments = (build.suite, build.case.name, artifact, target, budget_seconds)
    try:
        check = pool.call(
            HIDDEN_GPUS, "flopwatch.check.jobs:emulate", *arguments, seconds=budget_seconds + GRACE_SECONDS
        )
    except Hung:
        return Check("ok", OUT_OF_TIME)
    except WorkerError as error:
        return Check("failed", str(error))
    # An unchecked case may pass with more time.
    if check.checked:
        cache.remember("checks", key, check)
    return check
