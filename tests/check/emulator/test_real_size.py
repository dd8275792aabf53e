from pathlib import Path

import pytest

LARGE = Path(__file__).parents[2] / "specimens/large.py"


@pytest.fixture(scope="module")
def results(cpu, results_of):
    return results_of(cpu, LARGE)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("unmasked_edge", "in workgroup (32768, 0, 0). That is at the real size."),
        ("capped_grid", "no workgroup writes 33,243,136 of the 33,554,432 elements, of which the first is [311296]"),
        ("capped_grid_on_zeros", "[311296] is 0"),
        ("capped_grid_before_torch", "[311296] is nan"),
        ("trips_beyond_the_end", "from byte 1,073,741,824 of argument 1, which has 1,073,741,824"),
        ("race_between_workgroups", "no atomic or lock orders the two workgroups"),
        ("page_before_the_start", "in workgroup (0, 0, 0)"),
        ("page_beyond_the_end", "in workgroup (63, 0, 0)"),
    ],
)
def test_a_fault_that_small_inputs_hide_shows_at_the_real_size(results, name, complaint):
    assert results[f"bad/{name}"].status == "wrong"
    assert complaint in results[f"bad/{name}"].reason


def test_right_launches_pass_and_say_what_was_covered(results):
    good = {name.removeprefix("good/"): result for name, result in results.items() if name.startswith("good/")}
    assert {(result.status, result.checked) for result in good.values()} == {("ok", "emulator")}
    assert good["ragged"].coverage == (
        "values and races of all 4 workgroups, on the small inputs; addresses of all 32,769 workgroups at the real size"
    )
    assert good["long_loop"].coverage.endswith("with only the first and last trips of long loops")
    assert good["other_code"].coverage == "values and races of all 4 workgroups at the real size"
    assert "small inputs give other machine code" in good["other_code"].reason
