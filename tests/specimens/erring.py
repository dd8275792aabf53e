"""One mistake for each case. A line that its reason must name ends in a comment with the case's name."""

import contextlib
import ctypes
import functools
import time

import torch
import triton
import triton.language as tl
from erring_library import ops
from launchers import plain, reference, resizing, vectors

from flopwatch import Case, Unsupported


def bad_inputs(device):
    return (torch.zeros(2, device=device).view(3),)  # inputs


def through_a_library(x, y):
    return ops.refuse(x)  # library


def needs_more(x, y):
    raise Unsupported("It needs a larger GPU.")  # unsupported


def times_itself(x, y):
    triton.runtime.driver.active.get_benchmarker()(lambda: None)  # unrecordable
    return plain(x, y)


def opens_a_file(x, y):
    return torch.load(f"{__file__}.absent")  # path


@triton.heuristics({"WIDTH": lambda arguments: 64})
@triton.jit
def outer(x, WIDTH: tl.constexpr):
    tl.store(x + tl.arange(0, WIDTH), ops.no_such_axis())  # nested


def nested(x, y):
    outer[(1,)](x)  # nested
    return x


def segfaults(x, y):
    return ctypes.string_at(0)  # segfault


def bad_reference(x, y):
    return x @ y[:5]  # reference


def asserts(outputs, expected, inputs):
    assert outputs[0].sum() == 0, "It is not zero."  # asserts


def bad_baseline(x, y):
    return x.no_such_method()  # baseline


@tl.core.builtin
def after(seconds, _semantic=None):
    """It holds up the compiler."""
    time.sleep(seconds.value)  # stuck
    return tl.constexpr(0)


@triton.jit
def slow(x, SECONDS: tl.constexpr, NUMBER: tl.constexpr):
    tl.store(x, after(SECONDS) + NUMBER)


def tuned(*seconds):
    configs = [triton.Config({"SECONDS": each, "NUMBER": number}) for number, each in enumerate(seconds)]

    def launch(x, y):
        triton.autotune(configs, key=[])(slow)[(1,)](x)  # stuck
        return x

    return launch


def endless(x, y):
    while True:
        with contextlib.suppress(triton.CompilationError):
            slow[(1,)](x, -1, 0)


case = functools.partial(Case, inputs=vectors, launch=plain, reference=reference)
CASES = [
    case("inputs", inputs=bad_inputs),
    case("library", launch=through_a_library),
    case("unsupported", launch=needs_more),
    case("unrecordable", launch=times_itself),
    case("path", launch=opens_a_file),
    case("nested", launch=nested),
    case("segfault", launch=segfaults),
    case("parameters", launch=lambda x: x),  # parameters
    case("reference", reference=bad_reference),
    case("asserts", check=asserts),
    case("denies", check=lambda outputs, expected, inputs: False),  # denies
    case("baseline", baselines={"mine": bad_baseline, "compiles": resizing}),
    case("stuck", launch=tuned(0, 3600)),
    case("endless", launch=endless),
]
