"""Cases for a small budget, and for the choices among autotune configurations."""

import time
from dataclasses import replace

import torch
import triton
import triton.language as tl

from flopwatch import Case

B = tl.constexpr(256)


@triton.jit
def double(x, out, spoiled, trips, zero, STUCK: tl.constexpr = -1, BLOCK: tl.constexpr = B, FACTOR: tl.constexpr = 2):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at)
    for trip in range(trips):
        values = tl.maximum(values, tl.load(x + at + trip * zero))
    if STUCK >= 0:
        # This loop reaches no memory, so a survey passes it by.
        for _ in range((tl.program_id(0) == STUCK).to(tl.int32) << 30):
            values = values * 0.5
    tl.store(out + at, tl.where(tl.program_id(0) == spoiled, 3, FACTOR) * values)


def case(
    name,
    groups,
    spoiled=-1,
    trips=0,
    share=1,
    kernel=double,
    reference=lambda x: 2 * x,
    make=torch.empty_like,
    **options,
):
    def launch(x):
        out = make(x)
        kernel[lambda meta: (len(x) // meta["BLOCK"] // share,)](x, out, spoiled, trips, 0, **options)
        return out

    return Case(name, lambda device: torch.randn(groups * B.value, device=device), launch, reference)


def tuned(*configs):
    return triton.autotune([triton.Config(config) for config in configs], key=[])(double)


def slow_reference(x):
    end = time.process_time() + 9 * (x.device.type == "cpu")
    while time.process_time() < end:
        pass
    return 2 * x


def all_doubled_or_all_tripled(outputs, expected, inputs):
    return any(torch.equal(outputs[0], factor * inputs[0]) for factor in (2, 3))


CASES = [
    replace(case("own_check", 2048, trips=96, BLOCK=B, FACTOR=3), check=all_doubled_or_all_tripled),
    case("sampled", 2048, trips=96, BLOCK=B),
    case("last_is_wrong", 2048, spoiled=2047, trips=96, BLOCK=B),
    case("half_of_zeros", 4096, trips=96, share=2, make=torch.zeros_like, BLOCK=B),
    case("wrong_then_stuck", 8, spoiled=3, STUCK=5, BLOCK=B),
    case("slow_reference", 4, reference=slow_reference, BLOCK=B),
    case("second_is_wrong", 4, kernel=tuned({"BLOCK": 256}, {"BLOCK": 512, "FACTOR": 3}, {"BLOCK": 128})),
    case("second_is_stuck", 4, kernel=tuned({"BLOCK": 256}, {"BLOCK": 512, "STUCK": 0}, {"BLOCK": 128})),
    Case("no_kernel", lambda device: torch.randn(4, device=device), lambda x: 2 * x, lambda x: x + x),
]
