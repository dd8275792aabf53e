"""What comes before a case is timed: the live run of each build, with its file's own assertions and one real call."""

import dataclasses

from msgspec.structs import replace

from ..build.builds import Build
from ..check.outcome import HELD, NO_TRITON, Check, LiveOutcome, departing, not_held
from ..core import cache
from ..core.files import digest_of
from ..core.workers import WorkerError
from ..measure.client import GpuClient
from ..measure.gpu.lock import exclusive
from ..measure.workload import Workload


def live_outcome(gpu: GpuClient, build: Build) -> LiveOutcome:
    assert gpu.card is not None
    artifact, case = build.artifact, build.case
    makes_real_call = artifact.problem is not None and build.has_installed_triton
    if artifact.status != "ok" or not (case.asserts or makes_real_call):
        return LiveOutcome(Check("ok"))
    if not build.can_run_live:
        return LiveOutcome(NO_TRITON)
    card = gpu.card.target, gpu.card.software, gpu.card.stand_in
    key = digest_of(build.series, build.code_hash, build.check_hash, artifact.files_hash, str(card))
    # Assertions also check the GPU of the day, but a recording that held once goes on holding.
    if not case.asserts and (known := cache.recall("checks", key, Check)):
        return LiveOutcome(known)
    plugins = build.config.plugins if build.has_own_triton else ()
    workload = Workload(build.suite, case, environment=build.live_environment(), plugins=plugins, live=True)
    worker = gpu.worker_of(workload)
    # What other cases left in the process may be to blame, and a fault on the GPU spoils it.
    for _ in range(2 if worker.running else 1):
        try:
            with exclusive(gpu.card.address):
                outcome: LiveOutcome = gpu.call(workload, "run_live", workload, build, makes_real_call)
        except WorkerError as error:
            return LiveOutcome(Check("failed", str(error)) if case.asserts else not_held(str(error)))
        if not outcome.is_doubtful:
            break
        worker.close()
    if not (case.asserts or outcome.is_doubtful):
        cache.remember("checks", key, outcome.check)
    return outcome


def as_native(build: Build, departure: str) -> Build:
    """Without its recording, and saying why."""
    if build.artifact.problem is None:
        return build
    reason = f"{departing(departure)} So it is {'not timed' if build.case.is_test else 'timed natively'}."
    return dataclasses.replace(build, artifact=build.artifact.without_recording(reason))


def without_real_call(check: Check) -> Check:
    return replace(check, coverage=(check.coverage or "").removesuffix(HELD).removesuffix("; ") or None)
