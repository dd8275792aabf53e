"""Runs a workload once, to check it before any time counts."""

from ..case import Unsupported
from ..check.on_gpu import check_on_gpu
from ..check.outcome import Check
from ..core.errors import UserError, explain, refuse_if_disk_is_full
from .loading import bench, case_data, case_of, function
from .tuning import tune
from .workload import FirstRun, Workload


def first_run(workload: Workload, captured: bool) -> FirstRun:
    """Raises only if the process is no longer fit to use the GPU."""
    try:
        return _first_run(workload, captured)
    except Unsupported as error:
        return FirstRun(Check("unsupported", str(error)))
    except UserError:
        raise
    except Exception as error:
        refuse_if_disk_is_full(error)
        bench().gpu.synchronize()
        return FirstRun(Check("failed", explain(error)))


def _first_run(workload: Workload, captured: bool) -> FirstRun:
    case = case_of(workload)
    rotation, expected = case_data(workload.suite, workload.case)
    picks, spent = (workload.picks, 0.0) if workload.picks is not None else tune(workload, rotation)
    inputs = rotation.fresh()
    outputs = function(workload, picks, poison=workload.baseline is None)(inputs)
    bench().gpu.synchronize()
    if (check := check_on_gpu(case, workload.artifact, inputs, outputs, expected)).status != "ok":
        return FirstRun(check, picks, gpu_seconds=spent)
    seconds = bench().rough_seconds(function(workload, picks), rotation, captured)
    return FirstRun(check, picks, seconds, rotation.bytes, spent + 7 * seconds)
