import pytest
import torch

from flopwatch.kernels.attention import problem as attention
from flopwatch.kernels.attention.cases import backward_reference
from flopwatch.measure.goal import ForRecord
from flopwatch.report.views.published import published_for
from flopwatch.suites.finding import built_in_suite
from flopwatch.suites.selection import Selection
from flopwatch.tritons import Provider

LADDER = "gemm/intra_wave/a16w16/"
NO_LOOP_SPILLS = (
    *(f"{LADDER}v9", "gemm/intra_wave/a8w8", "gemm/intra_wave/a4w4/v1", "gemm/inter_wave/a16w16"),
    *("gemm/inter_wave/a8w8", "gemm/inter_wave/a4w4/v2", "gemm/gfx942"),
)
SHALLOW_V5 = """
from flopwatch import lazy
from flopwatch.kernels.gemm.problem import Shape, gemm_case

launch = lazy("flopwatch.kernels.gemm.intra_wave.a16w16.v5_local_prefetch:matmul")
CASES = [gemm_case("v5", "fp16", Shape(256, 256, k), launch, targets=("gfx950",)) for k in (128, 320)]
"""


@pytest.fixture(scope="module")
def results(cpu, installed):
    """One case of every kernel for each target that is its own; of the portable ones, also one for gfx942."""
    cases, found = cpu.cases(Selection(built_in_suite()), installed), []
    # These rungs are launches of the kernel that v0 and v3 check.
    cases = [case for case in cases if not case.name.startswith(("gemm/portable/v1", "gemm/portable/v2"))]
    firsts = {case.name.rsplit("/", 2)[0]: case for case in reversed(cases)}.values()
    for target in ("gfx950", "gfx942"):
        chosen = [case for case in firsts if case.targets[0] == target or "v4_tuned" in case.name]
        builds = cpu.build(Selection(built_in_suite(), targets=(target,)), [installed], chosen)
        found += cpu.evaluate(builds, ForRecord()).results
    return found


def test_every_kernel_is_right_in_the_emulator(results):
    assert len(results) >= 36
    assert {r.case: r.reason for r in results if (r.status, r.checked) != ("ok", "emulator")} == {}


def test_the_code_is_what_the_designs_intend(results):
    rungs = [result for result in results if result.case.startswith(LADDER)]
    assert len({result.stages["hsaco"] for result in rungs}) == len(rungs) >= 10
    assert [r.signals.loop_matrix_ops for r in rungs if "v9" in r.case] == [256]
    assert [r.signals.loop_spill_ops for r in results if r.case.startswith(NO_LOOP_SPILLS)] == [0] * 8


def test_each_rung_is_predicted_near_the_published_efficiency_of_its_namesake(results):
    """AMD's v6 spills and ours does not, and the swizzled v3 has no published figure."""
    rungs = [r for r in results if r.case.startswith(LADDER) and "/v6" not in r.case and "swizzled" not in r.case]
    predicted = {rung.case: 100 * rung.predicted.mfma_efficiency for rung in rungs}
    published = {case: published_for(case, "mfma_efficiency").query("config == 'base'") for case in predicted}
    assert len(rungs) == 9
    assert predicted == {case: pytest.approx(rows.mfma_efficiency.item(), rel=0.15) for case, rows in published.items()}


def test_v5_is_right_with_no_trip_and_with_an_odd_number_of_steps(cpu, results_of, tmp_path):
    suite = tmp_path / "shallow.py"
    suite.write_text(SHALLOW_V5)
    assert [(r.status, r.checked) for r in results_of(cpu, suite).values()] == [("ok", "emulator")] * 2


def test_the_reference_of_the_backward_pass_agrees_with_autograd():
    q, k, v = (x.requires_grad_() for x in attention.inputs("fp16", attention.Shape(2, 4, 64, 16, group=2), "cpu"))
    out, lse = attention.reference_with_lse(q, k, v, causal=True)
    d_out = torch.randn_like(out)
    expected = torch.autograd.grad(out, (q, k, v), d_out)
    for ours, theirs in zip(backward_reference(q, k, v, out, lse, d_out, causal=True), expected, strict=True):
        torch.testing.assert_close(ours, theirs.float(), atol=2e-3, rtol=2e-3)


def test_a_kernel_that_needs_a_newer_triton_says_so(cpu, results_of):
    (result,) = results_of(
        cpu, built_in_suite(), "intra_wave/a8w8/bf8/4096x4096x2048", triton=Provider().get("3.5.1")
    ).values()
    assert (result.status, result.reason) == ("unsupported", "It needs Triton 3.6.0 or later.")
