"""An ordinary benchmark script, which knows nothing of flopwatch. Give it to `flopwatch run --suite` as it is."""

import torch
import triton
import triton.language as tl

ROWS = 4096


@triton.jit
def softmax_rows(x, out, columns, BLOCK: tl.constexpr):
    at, inside = tl.program_id(0) * columns + tl.arange(0, BLOCK), tl.arange(0, BLOCK) < columns
    row = tl.load(x + at, inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), inside)


def softmax(x):
    out = torch.empty_like(x)
    softmax_rows[(len(x),)](x, out, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))
    return out


@triton.testing.perf_report(
    triton.testing.Benchmark(
        x_names=["columns"],
        x_vals=[1024, 4096],
        line_arg="provider",
        line_vals=["triton", "torch"],
        line_names=["Triton", "torch"],
        ylabel="GB/s",
        plot_name="softmax",
        args={},
    )
)
def benchmark(columns, provider):
    x = torch.randn(ROWS, columns, device="cuda", dtype=torch.float16)
    milliseconds = triton.testing.do_bench((lambda: softmax(x)) if provider == "triton" else (lambda: x.softmax(1)))
    return 2 * x.nbytes / milliseconds / 1e6


if __name__ == "__main__":
    sample = torch.randn(4, 1000, device="cuda", dtype=torch.float16)
    torch.testing.assert_close(softmax(sample), sample.softmax(1))
    benchmark.run(print_data=True)
