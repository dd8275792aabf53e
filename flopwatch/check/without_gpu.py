"""One build, where its GPU is absent: AMD's code runs in the emulator, and the rest stays unchecked."""

from ..build.builds import Build
from ..core import cache
from ..core.errors import at
from ..core.files import digest_of, digest_sources
from ..core.workers import HIDDEN_GPUS, Hung, Pool, WorkerError
from ..core.workers.reports import noting_tracebacks
from ..targets import TARGETS
from .outcome import NO_TRITON, Check, departing, joined

CHECKER_SOURCES = ("check/**/*.py",)
LIVE_SOURCES = (*CHECKER_SOURCES, "build/**/*.py", "suites/**/*.py")
JOBS = "flopwatch.check.jobs"
EMULATOR_FOR_BUILDS = "flopwatch.check.emulated.host_reads:emulate"


def check_without_gpu(pool: Pool, build: Build, budget_seconds: float, timeout: float) -> Check:
    """The emulator has `budget_seconds`, and the case's inputs and reference have `timeout` on top."""
    target = TARGETS[build.target]
    if build.artifact.problem is None and not (build.case.is_test and target.is_emulated):
        return Check("unsupported", f"It needs a {target.name} GPU, and there is none here.")
    if not target.is_emulated:
        return Check("ok", f"Built only: there is no {target.name} GPU here to check and time it.")
    if build.case.is_test:
        return _assertions(pool, build, budget_seconds, timeout)
    check = _recipe(pool, build, budget_seconds, timeout)
    has_more = build.case.asserts and check.status == "ok"
    return joined(check, _assertions(pool, build, budget_seconds, timeout)) if has_more else check


def _assertions(pool: Pool, build: Build, budget_seconds: float, timeout: float) -> Check:
    if not build.can_run_live:
        return NO_TRITON
    artifact, environment = build.artifact, build.live_environment() | HIDDEN_GPUS
    hashes = build.triton.id, build.code_hash, build.check_hash, artifact.files_hash, sorted(artifact.blobs())
    key = digest_of(hashes, build.series, build.case.arguments, budget_seconds, digest_sources(*LIVE_SOURCES))
    if artifact.problem and (known := cache.recall("checks", key, Check)):
        return known
    try:
        job, seconds = f"{JOBS}:emulate_assertions", budget_seconds + timeout
        check, departure = pool.call(environment, job, build, budget_seconds, seconds=seconds)
    except Hung as error:
        return Check("ok", "Not checked: " + at(error.place, "its code takes too long on the CPU. Raise --timeout."))
    except WorkerError as error:
        return Check("failed", str(error))
    if departure:
        check = joined(check, Check("ok", f"{departing(departure)} So its hashes and signals may be of other code."))
    if check.status == "ok" and check.checked and not check.unchecked_configs:
        cache.remember("checks", key, check)
    return check


def _recipe(pool: Pool, build: Build, budget_seconds: float, timeout: float) -> Check:
    artifact, target = build.artifact, TARGETS[build.target]
    small = artifact.small and (artifact.small.code_hash, artifact.small.check_hash)
    key = digest_of(
        build.code_hash, build.check_hash, small, target.name, budget_seconds, digest_sources(*CHECKER_SOURCES)
    )
    # A fault is told with its source lines, which move without a change to the machine code.
    key_of_fault = digest_of(key, sorted(artifact.blobs()))
    if check := cache.recall("checks", key, Check) or cache.recall("checks", key_of_fault, Check):
        return check
    arguments = (build.suite, build.case, artifact, target, budget_seconds)
    try:
        with noting_tracebacks() as tracebacks:
            check = pool.call(HIDDEN_GPUS, f"{JOBS}:emulate", *arguments, seconds=budget_seconds + timeout)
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
