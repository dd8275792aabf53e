from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flopwatch.build.crash import Crash, crash_in
from flopwatch.suites.selection import Selection

SUITE = Path(__file__).parents[1] / "specimens/crashing.py"
KERNEL = Crash(0, "gemm", "BLOCK=64")


@pytest.mark.parametrize(
    ("case", "target", "start", "end"),
    [
        ("llvm", "gfx950", ", in the stage amdgcn. LLVM ERROR: Cannot select", "sqrt.rn.f."),
        ("ptxas", "sm90", ", in the stage cubin. ptxas: Not a name of any known instruction", "'nonsense'."),
        ("front", "gfx950", ". CompilationError in `value += tl.arange(0, 3)`", "must be a power of 2"),
        ("segfault", "gfx950", ". It crashed: the process was killed by SIGSEGV.", "SIGSEGV."),
    ],
)
def test_the_reason_names_kernel_stage_and_complaint(cpu, installed, case, target, start, end):
    (build,) = cpu.build(Selection(SUITE, (case,), (target,)), [installed])
    assert build.artifact.status == "failed"
    assert f"Triton cannot compile the kernel 'broken'{start}" in build.artifact.reason
    assert build.artifact.reason.endswith(end)
    assert "/tmp" not in build.artifact.reason


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (
            "/home/me/k.py:7:0: error: Failures have been detected while processing an MLIR pass pipeline\n"
            "/home/me/k.py:12:30: error: 'tt.dot' op mismatching encodings\n"
            "/home/me/k.py:7:0: note: Pipeline failed while executing [`Outer` on 'builtin.module' operation, "
            "`Inner` on 'tt.func' operation: @gemm]: reproducer generated at `std::errs, please share it.`\n",
            ", in the pass Inner. k.py:12: 'tt.dot' op mismatching encodings.",
        ),
        (
            "no such layout\nUNREACHABLE executed at /build/lib/Utility.cpp:88!\n",
            ". Utility.cpp:88: UNREACHABLE executed: no such layout.",
        ),
        (
            "LLVM ERROR: Cannot select: 0x55d0c0ffee10: f32 = fpow\nStack dump:\n"
            "0.\tRunning pass 'CallGraph Pass Manager' on module 'm'.\n1.\tRunning pass 'ISel' on function '@gemm'\n",
            ", in the pass ISel. LLVM ERROR: Cannot select: ...: f32 = fpow.",
        ),
        (
            'Fatal Python error: Segmentation fault\n  File "/x/backends/amd/compiler.py", line 4 in make_llir\n',
            ", in the stage llir. It crashed.",
        ),
    ],
)
def test_it_reads_what_mlir_and_llvm_print(output, said):
    crash = crash_in(f"earlier: error: not this\n{KERNEL.heading}\n{output}", "It crashed.")
    assert crash.reason == f"Triton cannot compile the kernel 'gemm' with BLOCK=64{said}"


@given(st.text(), st.text(st.sampled_from("error: /a.py1\n`'")), st.integers(1, 500))
def test_any_output_gives_a_short_reason_and_only_while_compiling(before, during, times):
    assert crash_in(before, "It hung.") is None
    crash = crash_in(f"{before}\n{KERNEL.heading}\nerror: {during * times}", "It hung.")
    assert crash.kernel == "gemm"
    assert len(crash.complaint) < 500
