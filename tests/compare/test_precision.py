import pytest

from flopwatch.compare.precision import precision_changes
from flopwatch.core.schema import Result


def result(rounding=None, *output_types):
    return Result(case="a", target="gfx950", triton="3.9.0", status="ok", rounding=rounding, output_types=output_types)


def test_a_coarser_rounding_and_a_coarser_output_are_each_named():
    old, new = result("float16", "float16", "float32"), result("float8_e4m3", "float16", "float8_e4m3fnuz")
    rounding, output = precision_changes(old, new)
    assert "rounds to float8_e4m3, not float16" in rounding
    assert output.startswith("Output 1 is now float8_e4m3fnuz, not float32")
    assert precision_changes(new, old) == ()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (result(), result("bfloat16", "bfloat16")),
        (result("bfloat16", "bfloat16"), result()),
        (result("tf32", "int64"), result("float16", "int32")),
    ],
)
def test_older_records_and_equal_precision_are_silent(old, new):
    assert precision_changes(old, new) == ()
