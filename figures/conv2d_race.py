"""Shows the race in `conv2d` on Hopper. Run it on such a GPU, under Triton 3.7.1 or 3.8.0.

It launches each tile's binary as it is, and then with one bit changed, so that one wait leaves no MMA running.
"""

import re
from collections.abc import Iterator
from typing import Any

import torch

from flopwatch.kernels.conv2d.cases import CASES
from flopwatch.kernels.conv2d.implicit_gemm import convolve
from flopwatch.suites.tensors import PoisonEmpty, seeded_inputs

RUNS = 200
# The outputs are about 50 in size, and rounding them to fp16 moves none by 0.1.
ALLOWED = 0.5
# The first ten bytes of `WARPGROUP.DEPBAR.LE gsb0, 0x1`. The last of them is the number of groups that may still run.
WAIT = bytes.fromhex("c579000000800000" + "0001")


def variants(cubin: bytes) -> Iterator[tuple[str, bytes]]:
    yield "as compiled", cubin
    for number, wait in enumerate(re.finditer(re.escape(WAIT), cubin), 1):
        yield f"wait {number} leaves no MMA running", cubin[: wait.end() - 1] + b"\0" + cubin[wait.end() :]


def compiled_kernel() -> Any:
    (kernel,) = convolve.fn.device_caches[torch.cuda.current_device()][0].values()
    return kernel


def main() -> None:
    torch.backends.cudnn.allow_tf32 = False
    inputs = seeded_inputs((case := CASES[0]).inputs, torch.device("cuda"))
    expected = case.reference(*inputs)
    for config in list(convolve.configs):
        convolve.configs = [config]
        convolve.fn.device_caches.clear()
        case.launch(*inputs)
        for name, cubin in variants((kernel := compiled_kernel()).kernel):
            kernel.kernel, kernel.module = cubin, None
            kernel._init_handles()
            with PoisonEmpty():
                wrong = [int((~((case.launch(*inputs) - expected).abs() <= ALLOWED)).sum()) for _ in range(RUNS)]
            runs = f"{sum(map(bool, wrong))} of {RUNS} runs are wrong, in {min(wrong):,} to {max(wrong):,} elements"
            print(f"{tuple(config.kwargs.values())}, {name}: {runs}.")


if __name__ == "__main__":
    main()
