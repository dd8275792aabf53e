"""Picks among the autotuner's configurations: quick heats for each autotuned launch, then one final."""

import math
import statistics
from collections.abc import Sequence
from functools import partial

from ..build.recipe import Recipe, with_pick
from ..core.schema import BlockLength, Figure
from .bench import Bench
from .layout import SAMPLE_SECONDS
from .loading import bench, function
from .protocol import Session
from .rotation import Rotation
from .weighing import speed_ratio
from .workload import Picks, Tuning, Workload

# One call drops a configuration that takes this many times as long as the best.
HOPELESS = 1.5
# What the host may add to a first call, which loads the kernel, and to a second.
SLACK_SECONDS = (0.05, 0.001)
HEAT_ROUNDS, HEAT_SECONDS = 8, 1.5
# The sustained figure has been 12 points kinder to a configuration than the paired one.
CLOSE = 1.12
FINALISTS = 3
# Of those that are this close to the best, the earliest wins.
TIE = 1.005


def tune(workload: Workload, rotation: Rotation) -> Tuning:
    problem = workload.artifact and workload.artifact.problem
    return _Tuner(workload, problem.recipe, rotation).tune() if problem and problem.recipe.tuned else Tuning()


class _Tuner:
    def __init__(self, workload: Workload, recipe: Recipe, rotation: Rotation) -> None:
        self.workload, self.recipe, self.rotation, self.rules = workload, recipe, rotation, workload.tuning_rules
        self.gpu_seconds = 0.0

    def tune(self) -> Tuning:
        favourites = [picks for label in self.rules.favourites if (picks := self.recipe.picks(label))]
        ranked = self._heats(favourites[0] if favourites else (0,) * len(self.recipe.tuned))
        finalists = list(dict.fromkeys([*favourites, *ranked]))[: max(FINALISTS, len(set(favourites)) + 1)]
        speeds = self._final(finalists) if len(finalists) > 1 else {finalists[0]: 1.0}
        winner = _earliest_best(speeds)
        if favourites and max(speeds.values()) < speeds[favourites[0]] * (1 + self.rules.floor):
            winner = favourites[0]
        others = {self.recipe.label(picks) or "": speed / speeds[winner] - 1 for picks, speed in speeds.items()}
        del others[self.recipe.label(winner) or ""]
        return Tuning(winner, others, self.gpu_seconds)

    def _heats(self, best: Picks) -> list[Picks]:
        """The best at equal clock, one launch at a time. Then the close ones that differ from it in one launch."""
        close: list[tuple[float, int, int]] = []
        for at, step in enumerate(self.recipe.tuned):
            entrants = [with_pick(best, at, choice) for choice in range(len(step.choices))]
            speeds = self._heat(entrants) if len(entrants) > 1 else {best: 1.0}
            best = _earliest_best(speeds)
            close += [(speeds[best] / speed, at, picks[at]) for picks, speed in speeds.items()]
        return [best, *(with_pick(best, at, choice) for lag, at, choice in sorted(close) if lag <= CLOSE)]

    def _heat(self, entrants: Sequence[Picks]) -> dict[Picks, float]:
        """The speeds of those that are not hopeless."""
        functions, inputs = {picks: function(self.workload, picks) for picks in entrants}, self.rotation.sets(1)[0]
        seconds = dict.fromkeys(entrants, math.inf)
        for slack in SLACK_SECONDS:
            for picks in seconds:
                (taken,) = bench().gpu.time([partial(functions[picks], inputs)])
                seconds[picks], self.gpu_seconds = min(seconds[picks], taken), self.gpu_seconds + taken
            limit = HOPELESS * min(seconds.values()) + slack
            seconds = {picks: taken for picks, taken in seconds.items() if taken <= limit}
        room = int(HEAT_SECONDS / HEAT_ROUNDS / max(*seconds.values(), SAMPLE_SECONDS))
        hopeful = sorted(seconds, key=seconds.__getitem__)[: max(room, FINALISTS)]
        session = self._session(hopeful)
        session.pair(HEAT_ROUNDS, least=0)
        self.gpu_seconds += session.gpu_seconds
        return {picks: 1 / statistics.median(each.paired) for picks, each in zip(hopeful, session.traces, strict=True)}

    def _final(self, finalists: Sequence[Picks]) -> dict[Picks, float]:
        """Their speeds by the verdict's figure."""
        session = self._session(finalists)
        session.warm_up()
        session.pair(0)
        if self.rules.figure is not Figure.PAIRED:
            session.sustain(range(len(finalists)), BlockLength(), wait_for_load=False)
        self.gpu_seconds += session.gpu_seconds
        timings = [trace.timing() for trace in session.traces]
        ratios = (speed_ratio(timings[0], timing, self.rules.figure) for timing in timings)
        return dict(zip(finalists, ratios, strict=True))

    def _session(self, entrants: Sequence[Picks]) -> Session:
        sides = [[function(self.workload, picks)] for picks in entrants]
        return Bench(bench().gpu, bench().telemetry).session(sides, self.rotation, self.workload.captured)


def _earliest_best(speeds: dict[Picks, float]) -> Picks:
    least = max(speeds.values()) / TIE
    return min(picks for picks, speed in speeds.items() if speed >= least)
