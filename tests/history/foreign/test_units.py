import pytest

from flopwatch.history.foreign.units import split_unit, unit_in_name, unit_named


@pytest.mark.parametrize(
    ("heading", "label", "name", "scale", "higher"),
    [
        ("seconds", "", "seconds", 1, False),
        ("Time (\N{MICRO SIGN}s)", "Time", "seconds", 1e-6, False),
        ("latencyMs", "latency", "seconds", 1e-3, False),
        ("ttft_p50_s", "ttft_p50", "seconds", 1, False),
        ("ns/op", "", "seconds", 1e-9, False),
        ("s/it", "", "seconds", 1, False),
        ("ms per step", "", "seconds", 1e-3, False),
        ("wall [minutes]", "wall", "seconds", 60, False),
        ("Torch (native) (Time (ms))", "Torch (native)", "seconds", 1e-3, False),
        ("Triton [FP8] (TFLOP/s)", "Triton [FP8]", "TFLOPS", 1e12, True),
        ("gflops", "", "GFLOPS", 1e9, True),
        ("TOPS", "", "TOPS", 1e12, True),
        ("copy_gbps", "copy", "GB/s", 1e9, True),
        ("bw_gb_s", "bw", "GB/s", 1e9, True),
        ("GiB/s", "", "GiB/s", 2**30, True),
        ("tokens_per_second", "", "tokens/second", 1, True),
        ("output_tok_s", "output", "tok/s", 1, True),
        ("ops/ms", "", "ops/ms", 1e3, True),
        ("furlongs / hour", "", "furlongs/hour", 1 / 3600, True),
        ("QPS", "", "QPS", 1, True),
        ("throughput", "", "throughput", 1, True),
        ("score (higher is better)", "score ( )", "score (higher is better)", 1, True),
        ("peak_mem_mb", "peak_mem", "mb", 1e6, None),
    ],
)
def test_a_heading_gives_its_unit_and_direction(heading, label, name, scale, higher):
    rest, text = split_unit(heading)
    unit = unit_named(text)
    assert (rest, unit.name, unit.scale, unit.higher) == (label, name, pytest.approx(scale), higher)
    assert unit_named(unit.name).base == unit.base


@pytest.mark.parametrize(
    "heading", ["S", "num_warps", "Torch (native)", "timestamp", "time_steps", "status", "rms_norm"]
)
def test_other_headings_have_no_unit(heading):
    assert split_unit(heading) == (heading, "")


@pytest.mark.parametrize(
    ("name", "unit"), [("tflops-matmul", "tflops"), ("norm_ms", "ms"), ("us-east", ""), ("matmul-performance", "")]
)
def test_a_file_may_be_named_for_its_unit(name, unit):
    assert unit_in_name(name) == unit
