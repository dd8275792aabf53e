"""What a GPU worker is asked to do. It keeps one case's inputs and staged sides from call to call."""

from collections.abc import Sequence

from .first_run import first_run
from .health import describe, health, is_busy
from .layout import Layout
from .live import run_live
from .loading import bench, forget_case, function, timed_inputs
from .outputs import hold, save_observation
from .protocol import COPIES, Timed, Turn
from .workload import Workload

__all__ = [
    "clear",
    "describe",
    "first_run",
    "health",
    "hold",
    "is_busy",
    "run",
    "run_live",
    "save_observation",
    "stage",
    "warm_up",
]


def warm_up() -> None:
    describe()


def stage(side: int, workload: Workload, layout: Layout) -> float:
    copies = [function(workload, workload.picks or ()) for _ in range(COPIES)]
    if workload.has_more_tensors:
        # Each copy of these is made at its first call, which must not be timed.
        for inputs in timed_inputs(workload).sets(layout.sets):
            copies[0](inputs)
    return bench().stage(side, copies, timed_inputs(workload), layout, workload.captured)


def run(turns: Sequence[Turn]) -> Timed:
    return bench().run(turns)


def clear() -> None:
    forget_case()
    bench().clear()
