"""Cases without a reference, in the emulator and on the stand-in."""

from pathlib import Path

import pytest

SUITE = Path(__file__).parents[1] / "specimens/unreferenced.py"
FAULTS = {
    "refused": "check= refuses",
    "short": "1 of the 1,000 elements",
    "second is short": "In output 1,",
    "sum of short": "made from unwritten memory",
    "past the end": "",
}


@pytest.mark.parametrize(("pipeline", "checker"), [("cpu", "emulator"), ("gpu", "gpu")])
def test_faults_are_found_and_values_are_said_not_to_be_compared(pipeline, checker, request, results_of):
    results = results_of(request.getfixturevalue(pipeline), SUITE)
    assert {name: result.status for name, result in results.items() if result.status != "ok"} == dict.fromkeys(
        FAULTS, "wrong"
    )
    for name, words in FAULTS.items():
        assert words in results[name].reason
    assert "return only the part that is written" in results["short"].reason
    right, checked = results["right"], results["padded, with a check"]
    assert (right.checked, right.compares_values, checked.compares_values) == (checker, False, True)
    assert "values were not compared" in right.reason and "values were not compared" in right.coverage
    assert "not compared" not in f"{checked.reason} {checked.coverage}"
    assert [bool(baseline.timing) for baseline in right.baselines] == [True] * (checker == "gpu")
