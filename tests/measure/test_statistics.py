import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flopwatch.compare.goal import ForVerdict
from flopwatch.compare.rules import decide
from flopwatch.core.files import MIB
from flopwatch.core.schema import Figure
from flopwatch.measure.goal import ForRecord
from flopwatch.measure.gpu.telemetry import Conditions
from flopwatch.measure.protocol import COPIES, Session, Timed, layouts
from flopwatch.measure.stats import paired_change

REAL_TIMINGS = Path(__file__).parents[3] / "shared/data/timings/h100.json"
times = st.lists(st.floats(1e-6, 1), min_size=20, max_size=60)


def session(seconds, noise=0.002, seed=0, log=None):
    """On a GPU whose clock wanders by several percent."""
    generator, clock = random.Random(seed), [1.0]

    def run(turns):
        taken = []
        for turn in turns:
            clock[0] = min(max(clock[0] * generator.gauss(1, 0.001), 0.9), 1.1)
            taken.append(seconds[turn.side] * clock[0] * generator.lognormvariate(0, noise))
        (log if log is not None else []).append(turns)
        return Timed(taken, sum(t * turn.samples for t, turn in zip(taken, turns, strict=True)), Conditions())

    return Session(run, seconds)


def verdict(measured, metric="paired"):
    return decide(paired_change(*(getattr(trace, metric) for trace in measured.traces)))


@given(times, st.floats(0.2, 5))
def test_a_constant_factor_is_found_through_any_drift(seconds, factor):
    estimate = paired_change(seconds, [value * factor for value in seconds])
    assert estimate.change == pytest.approx(1 / factor - 1, abs=1e-9)
    assert estimate.interval[0] < estimate.change < estimate.interval[1]


@given(times, times)
def test_swapping_the_sides_inverts_the_change(old, new):
    old, new = old[: len(new)], new[: len(old)]
    assert (1 + paired_change(old, new).change) * (1 + paired_change(new, old).change) == pytest.approx(1)


def test_too_few_rounds_decide_nothing():
    assert decide(paired_change([1.0] * 19, [2.0] * 19)) == "inconclusive"


@pytest.mark.parametrize(("slowdown", "expected"), [(1, "unchanged"), (1.02, "slower"), (0.98, "faster")])
def test_verdicts_hold_over_repeated_looks_within_the_budget(slowdown, expected):
    for seed in range(60):
        measured = session([0.001, 0.001 * slowdown], noise=0.01, seed=seed)
        ForVerdict().measure(measured, 2, [], None)
        assert verdict(measured) == expected
        assert measured.gpu_seconds <= 2


def test_hopeless_noise_ends_inconclusive_at_the_budget():
    measured = session([0.001, 0.001], noise=0.3)
    ForVerdict().measure(measured, 2, [], None)
    assert verdict(measured) == "inconclusive"
    assert 1.5 < measured.gpu_seconds <= 2


def test_the_sustained_metric_pairs_whole_blocks():
    measured = session([0.001, 0.0012])
    ForVerdict(Figure.SUSTAINED).measure(measured, 2, [], None)
    assert verdict(measured, "sustained") == "slower"


@pytest.mark.parametrize(("kernels", "baselines"), [(1, 0), (1, 1), (1, 4), (6, 2)])
def test_a_run_warms_up_then_pairs_then_sustains_in_three_seconds_for_each_triton(kernels, baselines):
    sides, log = kernels + baselines, []
    measured = session([0.0013] * sides, log=log)
    ForRecord().measure(measured, kernels, range(sides), None)
    _, rounds, *blocks = log
    assert all(
        {turn.side for turn in rounds[at : at + sides]} == set(range(sides)) for at in range(0, len(rounds), sides)
    )
    assert {turn.copy for turn in rounds} == set(range(COPIES))
    assert sorted(side for block in blocks for side in {turn.side for turn in block}) == list(range(sides))
    assert len(measured.traces[0].paired) * sides == len(rounds)
    assert measured.gpu_seconds <= 3 * kernels


def test_inputs_rotate_beyond_the_cache_and_short_kernels_fill_a_millisecond():
    assert layouts([5e-4, 4e-4], 128 * MIB, 512 * MIB) == [(4, 1), (4, 1)]
    assert layouts([1e-5], 64 * MIB, 200 * MIB) == [(4, 25)]
    assert layouts([0.05], MIB, 512 * MIB) == [(1, 1)]


@pytest.mark.skipif(not REAL_TIMINGS.exists(), reason="needs the prototype's timings")
def test_on_real_noise_a_binary_never_differs_from_itself():
    trials = [trial for case in json.loads(REAL_TIMINGS.read_text())["cases"].values() for trial in case.get("aa", [])]
    estimates = [paired_change(*trial["interleaved"]) for trial in trials]
    assert {decide(estimate) for estimate in estimates} == {"unchanged"}
    assert np.percentile([abs(estimate.change) for estimate in estimates], 95) < 0.0015
