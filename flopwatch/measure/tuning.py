"""Picks among the autotuner's configurations."""

import statistics

from .bench import Bench, Rotation
from .loading import bench, function
from .workload import Workload

TUNING_SECONDS = 0.02
# The earliest configuration this close to the best wins, so that a tie does not flip from night to night.
TUNING_TIE = 1.005


def tune(workload: Workload, rotation: Rotation) -> tuple[tuple[int, ...], float]:
    """Picks for each autotuned launch in turn, by paired rounds of the whole recipe. Also the GPU seconds spent."""
    picks: tuple[int, ...] = ()
    spent = 0.0
    problem = workload.artifact and workload.artifact.problem
    for step in problem.recipe.tuned if problem else ():
        candidates = [[function(workload, (*picks, choice))] for choice in range(len(step.choices))]
        session = Bench(bench().gpu, bench().telemetry).session(candidates, rotation)
        session.pair(session.rounds_in(TUNING_SECONDS * len(candidates)))
        medians = [statistics.median(trace.paired) for trace in session.traces]
        picks += (next(side for side, seconds in enumerate(medians) if seconds <= min(medians) * TUNING_TIE),)
        spent += session.gpu_seconds
    return picks, spent
