"""How much is measured, on a simulated GPU whose clock swings once a second."""

import math
import random
from collections import Counter
from itertools import pairwise

import pytest
from msgspec.structs import replace

from flopwatch.compare.rules import Rules, decide
from flopwatch.core.files import MIB
from flopwatch.core.schema import POWER, BlockLength, Figure
from flopwatch.measure.goal import Contest, ForRecord, ForVerdict
from flopwatch.measure.gpu.telemetry import Conditions
from flopwatch.measure.layout import CallCost, layouts
from flopwatch.measure.protocol import COPIES, Session, Taken, Timed
from flopwatch.measure.stats import paired_change
from flopwatch.measure.weighing import weigh
from flopwatch.pipeline.results import samples_of
from flopwatch.store.side import Side
from tests.store.samples import H100, result

DUEL = Contest([(0, 1)])
CAPPED, FREE = (Conditions(1500, throttling=frozenset(reasons)) for reasons in ([POWER], []))


def simulated(paired, sustained=None, noise=0.002, block_noise=0.0013, conditions=CAPPED, seed=0, log=None):
    """The sides' times are in units of 4 ms."""
    generator, now = random.Random(seed), [0.0]

    def take(turn):
        level = (
            (sustained or paired)[turn.side] * generator.gauss(1, block_noise) if turn.seconds else paired[turn.side]
        )
        samples, end = [], now[0] + turn.seconds
        while not samples or now[0] + samples[-1] / 2 < end:
            swing = 1 + 0.02 * math.sin(2 * math.pi * now[0])
            samples.append(0.004 * level * swing * generator.lognormvariate(0, noise))
            now[0] += samples[-1]
        return Taken(samples, conditions)

    def run(turns):
        (log if log is not None else []).append(turns)
        start = now[0]
        return Timed(list(map(take, turns)), now[0] - start, conditions)

    session = Session(run, [0.004 * each for each in paired])
    session._random.seed(seed)
    return session


def judged(session, goal=None, contest=DUEL):
    goal = goal or ForVerdict()
    goal.measure(session, contest)
    old, new = session.traces
    return decide(weigh(old.timing(), new.timing(), paired_change(old.paired, new.paired), goal.figure).estimate)


@pytest.mark.parametrize(("slowdown", "expected"), [(1, "unchanged"), (1.02, "slower"), (0.98, "faster")])
def test_a_plain_case_is_decided_in_six_seconds(slowdown, expected):
    sessions = [simulated([1, slowdown], seed=seed) for seed in range(30)]
    assert set(map(judged, sessions)) == {expected}
    seconds = sorted(session.gpu_seconds for session in sessions)
    assert seconds[25] < 6
    assert seconds[-1] < 15


@pytest.mark.parametrize("slowdown", [1.006, 1.008, 0.992])
def test_a_change_just_under_the_floor_is_measured_for_longer_and_passes(slowdown):
    session = simulated([1, slowdown], block_noise=0)
    assert (judged(session), session.gpu_seconds > 9) == ("unchanged", True)


def test_blocks_far_noisier_than_usual_raise_next_to_no_alarm():
    verdicts = Counter(judged(simulated([1, 1], block_noise=0.01, seed=seed)) for seed in range(100))
    assert verdicts["slower"] + verdicts["faster"] <= 1


@pytest.mark.parametrize(
    ("figure", "conditions", "expected"),
    [
        (Figure.AUTO, CAPPED, "faster"),
        (Figure.AUTO, Conditions(), "faster"),
        (Figure.AUTO, Conditions(clock_mhz=1500), "faster"),
        (Figure.AUTO, FREE, "slower"),
        (Figure.PAIRED, CAPPED, "slower"),
        (Figure.SUSTAINED, FREE, "faster"),
    ],
)
def test_the_sustained_figure_decides_unless_telemetry_clears_both_sides(figure, conditions, expected):
    session = simulated([1, 1.04], [1, 0.96], conditions=conditions)
    assert judged(session, ForVerdict(figure)) == expected
    assert all(trace.paired and trace.blocks for trace in session.traces)


@pytest.mark.parametrize(("sustained", "expected"), [(1.04, "slower"), (0.93, "unchanged")])
def test_a_native_launchers_floor_grows_by_what_its_host_does_to_the_figures(sustained, expected):
    session = simulated([1, 1.04], [1, sustained], conditions=FREE)
    ForVerdict().measure(session, DUEL._replace(native=True))
    sides = [
        Side(replace(result(native=True), timing=trace.timing()), "", H100, samples_of(result(), trace))
        for trace in session.traces
    ]
    judgement = Rules().judge(*sides)
    assert (judgement.verdict, session.gpu_seconds < 6) == (expected, True)
    assert ("held neither side down" in "".join(judgement.alerts)) == (expected == "unchanged")


@pytest.mark.parametrize("figure", Figure)
def test_hopeless_noise_ends_inconclusive_at_a_budget_that_counts_the_autotuner(figure):
    session = simulated([1, 1], noise=0.5, block_noise=0.1)
    assert judged(session, ForVerdict(figure), DUEL._replace(spent=3)) == "inconclusive"
    assert 9 < session.gpu_seconds <= 12


def test_a_small_budget_for_the_paired_figure_is_kept():
    session = simulated([1, 1.02])
    assert (judged(session, ForVerdict(Figure.PAIRED, budget_seconds=2)), session.gpu_seconds < 2) == ("slower", True)


def test_blocks_can_be_as_long_as_amds():
    session, length = simulated([10, 10.2]), BlockLength(settle_seconds=60, seconds=30)
    assert judged(session, ForVerdict(block=length)) == "slower"
    assert session.gpu_seconds == pytest.approx(4 * 90, rel=0.01)
    assert session.traces[0].timing().block_length == length


@pytest.mark.parametrize(("kernels", "baselines"), [(1, 0), (1, 1), (2, 1), (6, 2)])
def test_a_run_pairs_then_sustains_there_and_back_in_three_seconds_for_each_triton(kernels, baselines):
    sides, log = kernels + baselines, []
    session = simulated([0.25] * sides, block_noise=0, log=log)
    ForRecord().measure(session, Contest(list(pairwise(range(kernels))), range(kernels, sides)))
    _, rounds, blocks = log
    assert all(
        {turn.side for turn in rounds[at : at + sides]} == set(range(sides)) for at in range(0, len(rounds), sides)
    )
    assert {turn.copy for turn in rounds} == set(range(COPIES))
    order = [turn.side for turn in blocks[1::2]]
    assert order[:baselines] == list(range(kernels, sides))
    assert order[baselines:] == order[baselines:][::-1]
    assert Counter(order[baselines:]) == dict.fromkeys(range(kernels), min(kernels, 2))
    assert session.gpu_seconds <= 3 * kernels


def test_tensors_rotate_beyond_the_cache_and_short_kernels_fill_a_millisecond_or_a_graph():
    assert layouts([CallCost(5e-4, 128 * MIB), CallCost(4e-4, 64 * MIB)], 512 * MIB) == [(4, 1), (4, 1)]
    assert layouts([CallCost(1e-5, 64 * MIB)], 200 * MIB) == [(4, 25)]
    assert layouts([CallCost(0.05, MIB)], 512 * MIB) == [(1, 1)]
    assert layouts([CallCost(1e-6, 64 * MIB)], 200 * MIB) == [(4, 64)]
