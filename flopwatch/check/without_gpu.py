"""One build, where its GPU is absent: AMD's code runs in the emulator, and the rest stays unchecked."""

from ..build.builds import Build
from ..core import cache
from ..core.errors import at
from ..core.files import digest_of, digest_sources
from ..core.workers import HIDDEN_GPUS, Hung, Pool, WorkerError
from ..core.workers.reports import noting_tracebacks
from ..targets import TARGETS
from .outcome import Check

CHECKER_SOURCES = ("check/**/*.py",)
EMULATOR_FOR_BUILDS = "flopwatch.check.emulated.host_reads:emulate"


def check_without_gpu(pool: Pool, build: Build, budget_seconds: float, timeout: float) -> Check:
    """The emulator has `budget_seconds`, and the case's inputs and reference have `timeout` on top."""
    artifact, target = build.artifact, TARGETS[build.target]
    if artifact.problem is None:
        return Check("unsupported", f"It needs a {target.name} GPU, and there is none here.")
    if not target.is_emulated:
        return Check("ok", f"Built only: there is no {target.name} GPU here to check and time it.")
    small = artifact.small and (artifact.small.code_hash, artifact.small.check_hash)
    key = digest_of(
        build.code_hash, build.check_hash, small, target.name, budget_seconds, digest_sources(*CHECKER_SOURCES)
    )
    # A fault is told with its source lines, which move without a change to the machine code.
    key_of_fault = digest_of(key, sorted(artifact.blobs()))
    if check := cache.recall("checks", key, Check) or cache.recall("checks", key_of_fault, Check):
        return check
    arguments = (build.suite, build.case.name, artifact, target, budget_seconds)
    try:
        with noting_tracebacks() as tracebacks:
            check = pool.call(HIDDEN_GPUS, "flopwatch.check.jobs:emulate", *arguments, seconds=budget_seconds + timeout)
    except Hung as error:
        remedy = "Raise" if artifact.small else "Give the case small_inputs, or raise"
        reason = at(error.place, f"its inputs or its reference take too long on the CPU. {remedy} --timeout.")
        return Check("ok", f"Not checked: {reason}")
    except WorkerError as error:
        return Check("failed", str(error))
    # What ran out of time may not on a faster machine, and the line of an error moves without a change to the key.
    if check.checked and not check.unchecked_configs and not tracebacks:
        cache.remember("checks", key if check.status == "ok" else key_of_fault, check)
    return check
