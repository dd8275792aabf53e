"""Checks a workload and picks its autotune configuration, before any time counts."""

from contextlib import nullcontext
from functools import cache

from ..build.replay import Strayed
from ..case import Unsupported
from ..check.old_against_new import Nudge
from ..check.on_gpu import GpuCheck, Ran, Run
from ..check.outcome import Check
from ..core.errors import UserError, explain, located, refuse_if_disk_is_full
from ..suites.tensors import PoisonEmpty, tensors_in
from .compiles import report_compiles
from .gpu.driver import DriverError
from .guarded import GuardedReplay
from .loading import bench, case_of, completing, expectation_of, function, rotation_of, timed_inputs
from .tuning import tune
from .workload import FirstRun, Tuning, Workload


def first_run(workload: Workload) -> FirstRun:
    checker = None
    try:
        case_of(workload)
        if workload.native or workload.baseline is not None:
            report_compiles()
        checker = GpuCheck(expectation_of(workload), workload.artifact, runner(workload))
        return _first_run(workload, checker)
    except Unsupported as error:
        return FirstRun(Check("unsupported", located(error)))
    except Strayed as error:
        return FirstRun(Check("failed", str(error)), strayed=str(error))
    except UserError:
        raise
    except Exception as error:
        refuse_if_disk_is_full(error)
        picks = checker.current if checker else ()
        reason = checker.about(picks, explain(error)) if checker else explain(error)
        failure, is_spoilt = Check("failed", reason, picks=picks), not _still_works()
        return FirstRun(failure, is_spoilt=is_spoilt, suspects_graph=is_spoilt and bench().gpu.has_captured)


def _first_run(workload: Workload, checker: GpuCheck) -> FirstRun:
    tuning = Tuning(workload.picks or ())
    if workload.picks is None:
        if not checker.check_variants():
            return FirstRun(checker.outcome())
        tuning = tune(workload, timed_inputs(workload))
        # Making the other suite's inputs has put its modules in place of this one's.
        case_of(workload)
    if not checker.check(tuning.picks):
        return FirstRun(checker.outcome(), tuning)
    cost = bench().cost(function(workload, tuning.picks), timed_inputs(workload), workload.captured)
    return FirstRun(checker.outcome(), tuning, cost)


def runner(workload: Workload, nudge: Nudge | None = None) -> Run:
    gpu, problem = bench().gpu, workload.artifact and workload.artifact.problem

    @cache
    def replay(picks: tuple[int, ...]) -> GuardedReplay:
        assert problem
        return GuardedReplay(problem.recipe.choose(picks).apart()[1], gpu.load, gpu.device)

    def run(picks: tuple[int, ...], poison: int) -> Ran:
        inputs, fault = rotation_of(workload).fresh(), None
        given = completing(problem.recipe.apart()[0])(inputs) if problem else inputs
        if nudge:
            nudge(given)
        if problem:
            outputs, fault = replay(picks).run(given, poison)
        else:
            # A baseline may be compiled by torch, which would trace the poisoning.
            with PoisonEmpty(poison) if workload.native else nullcontext():
                outputs = tensors_in(function(workload, picks)(inputs))
        gpu.synchronize()
        return Ran(outputs, inputs, fault, given[len(inputs) :])

    return run


def _still_works() -> bool:
    try:
        bench().gpu.synchronize()
    except DriverError:
        return False
    return True
