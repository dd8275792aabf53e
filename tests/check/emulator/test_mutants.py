"""Our own kernels with one fault each. `python -m figures.mutants` tries many more."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
V9 = "v9_beyond_hotloop/fp16/4096x4096x8192"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("intra_wave/a16w16/v8_sliceMN.py", "            wait_group(5)", "            wait_group(7)"),
        ("intra_wave/a16w16/v8_sliceMN.py", "range(0, steps - 2, 2)", "range(2, steps - 2, 2)"),
        ("intra_wave/a16w16/v8_sliceMN.py", "    store(c + HALF, N, top_right, STORE)\n", ""),
        ("tiles/order.py", "place // height * TILE", "place // height * TILE + TILE"),
    ],
    ids=["loose wait", "dropped steps", "unwritten quadrant", "out of bounds"],
)
def test_a_mutated_gluon_gemm_is_wrong(cpu, results_of, tmp_path, file, old, new):
    suite = shutil.copytree(ROOT / "kernels", tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    source = suite / "gemm" / file
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))
    (result,) = results_of(cpu, suite, V9).values()
    assert (result.status, result.checked) == ("wrong", "emulator")
