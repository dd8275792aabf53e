import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flopwatch.compare.rules import decide
from flopwatch.measure.stats import Estimate, paired_change, sustained_change

REAL_TIMINGS = Path(__file__).parents[3] / "shared/data/timings/h100.json"
times = st.lists(st.floats(1e-6, 1), min_size=20, max_size=60)


@given(times, st.floats(0.2, 5))
def test_a_constant_factor_is_found_through_any_drift(seconds, factor):
    estimate = paired_change(seconds, [value * factor for value in seconds])
    assert estimate.change == pytest.approx(1 / factor - 1, abs=1e-9)
    assert estimate.interval[0] < estimate.change < estimate.interval[1]


@given(times, times)
def test_swapping_the_sides_inverts_the_change(old, new):
    old, new = old[: len(new)], new[: len(old)]
    assert (1 + paired_change(old, new).change) * (1 + paired_change(new, old).change) == pytest.approx(1)


@given(times, times, st.floats(0.2, 5))
def test_a_sustained_change_scales_with_the_blocks_and_inverts_with_the_sides(old, new, factor):
    forth, back = sustained_change(old, new), sustained_change(new, old)
    assert (1 + forth.interval[0]) * (1 + back.interval[1]) == pytest.approx(1)
    scaled = sustained_change([factor * each for each in old], new)
    assert 1 + np.array(scaled.interval) == pytest.approx(factor * (1 + np.array(forth.interval)))


def test_blocks_that_agree_by_chance_do_not_narrow_the_interval_and_those_that_scatter_widen_it():
    assert sustained_change([1, 1], [1, 1]).interval == pytest.approx((-0.0058, 0.0058), abs=1e-4)
    assert sustained_change([0.99, 1.01], [1, 1]).interval[1] > 0.03


@pytest.mark.parametrize(
    ("change", "error", "verdict"),
    [
        (-0.012, 0.006, "slower"),
        (-0.012, 0.008, "inconclusive"),
        (-0.009, 0.004, "unchanged"),
        (0.009, 0.004, "unchanged"),
        (0, 0.016, "inconclusive"),
        (0.3, 0.2, "faster"),
    ],
)
def test_the_interval_must_lie_within_half_a_floor_of_the_changes_side(change, error, verdict):
    assert decide(Estimate(change, (change - error, change + error))) == verdict


def test_too_few_rounds_decide_nothing():
    assert decide(paired_change([1.0] * 19, [2.0] * 19)) == "inconclusive"


@pytest.mark.skipif(not REAL_TIMINGS.exists(), reason="needs the prototype's timings")
def test_on_real_noise_a_binary_never_differs_from_itself():
    trials = [trial for case in json.loads(REAL_TIMINGS.read_text())["cases"].values() for trial in case.get("aa", [])]
    estimates = [paired_change(*trial["interleaved"]) for trial in trials]
    assert {decide(estimate) for estimate in estimates} == {"unchanged"}
    assert np.percentile([abs(estimate.change) for estimate in estimates], 95) < 0.0015
