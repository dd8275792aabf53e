import argparse

import ops
import torch
import triton

parser = argparse.ArgumentParser()
parser.add_argument("--sizes", type=int, nargs="+", default=[256, 1024])
parser.add_argument("--out")


def main(options):
    x = torch.randn(200, device="cuda")
    torch.testing.assert_close(ops.scale(x), 2 * x)

    @triton.testing.perf_report(
        triton.testing.Benchmark(
            ["n"], options.sizes, "provider", ["ours", "torch"], ["Ours", "Torch"], "scale", {}, ylabel="GB/s"
        )
    )
    def benchmark(n, provider):
        x = torch.randn(n, device=triton.runtime.driver.active.get_active_torch_device())
        function = (lambda: ops.scale(x)) if provider == "ours" else (lambda: 2 * x)
        times = triton.testing.do_bench(function, quantiles=[0.5, 0.2, 0.8])
        return [8 * n * 1e-9 / (ms * 1e-3) for ms in times]

    benchmark.run(print_data=True)
    if options.out:
        with open(options.out, "w") as file:  # noqa: PTH123
            file.write("times")


if __name__ == "__main__":
    main(parser.parse_args())
