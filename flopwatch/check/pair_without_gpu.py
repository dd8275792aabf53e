"""The outputs of a comparison's two sides, where their GPU is absent."""

from ..build.builds import Build
from ..core import cache
from ..core.agreement import Agreement
from ..core.files import digest_of, digest_sources
from ..core.workers import HIDDEN_GPUS, Hung, Pool, WorkerError
from ..targets import TARGETS
from .without_gpu import CHECKER_SOURCES

# Settling a doubt has a budget of its own, and its last pair of runs may overdraw that.
BUDGETS = 4


def hold_without_gpu(pool: Pool, old: Build, new: Build, budget_seconds: float, timeout: float) -> Agreement:
    target = TARGETS[new.target]
    if not target.is_emulated:
        return Agreement(obstacle=f"there is no {target.name} GPU here")
    hashes = [(build.code_hash, build.check_hash, build.small_hash) for build in (old, new)]
    key = digest_of(hashes, new.case.flops, target.name, budget_seconds, digest_sources(*CHECKER_SOURCES))
    if known := cache.recall("checks", key, Agreement):
        return known
    arguments = ([(build.suite, build.case, build.artifact) for build in (old, new)], target, budget_seconds)
    try:
        agreement: Agreement = pool.call(
            HIDDEN_GPUS, "flopwatch.check.jobs:emulate_pair", *arguments, seconds=BUDGETS * budget_seconds + timeout
        )
    except Hung:
        return Agreement(obstacle="its inputs take too long on the CPU. Give the case small_inputs, or raise --timeout")
    except WorkerError as error:
        return Agreement(obstacle=f"emulating them failed. {error}")
    # What ran out of time may not on a faster machine.
    if agreement.obstacle is None:
        cache.remember("checks", key, agreement)
    return agreement
