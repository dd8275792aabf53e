"""Small kernels whose machine code has known features, and a way to compile them without a GPU."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from flopwatch.build.code import sass
from flopwatch.build.code.signals import analyse
from flopwatch.targets import TARGETS

POINTERS = {"a": "*fp16", "b": "*fp16", "c": "*fp16"}
DESCRIPTORS = dict.fromkeys("abc", "tensordesc<fp16[64, 64]>")


@triton.jit
def gemm(a, b, c, k, TILE: tl.constexpr):
    rows, depth = tl.arange(0, TILE), tl.arange(0, 32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, 32):
        left = tl.load(a + rows[:, None] * k + start + depth[None, :])
        right = tl.load(b + rows[None, :] * k + start + depth[:, None])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * TILE + rows[None, :], total.to(tl.float16))


@triton.jit
def persistent(a, b, c, k, FLATTEN: tl.constexpr):
    for tile in tl.range(tl.program_id(0), 4096, 132, flatten=FLATTEN):
        total = tl.zeros((64, 64), tl.float32)
        for start in range(0, k, 64):
            total = tl.dot(a.load([tile // 64 * 64, start]), b.load([tile % 64 * 64, start]).T, total)
        c.store([tile // 64 * 64, tile % 64 * 64], total.to(tl.float16))


@triton.jit
def locked_sum(a, lock, c, k):
    total = tl.zeros((256,), tl.float32)
    for start in range(0, k, 256):
        total += tl.load(a + start + tl.arange(0, 256))
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(c + tl.arange(0, 256), total)


@triton.jit
def scale(a, b, c, k, FACTOR: tl.constexpr):
    at = tl.arange(0, 256)
    tl.store(c + at, tl.load(a + at) * FACTOR, at < k)


class Specimen(NamedTuple):
    target: str
    kernel: object

    @property
    def image(self):
        return self.kernel.asm["cubin" if self.target == "sm90" else "hsaco"]

    @property
    def analysis(self):
        target, metadata = TARGETS[self.target], self.kernel.metadata
        assembly = _sass(self.image) if self.target == "sm90" else self.kernel.asm["amdgcn"]
        return analyse(self.image, assembly, target, metadata.shared, metadata.num_warps * target.warp_size)


def build(function, target, types=POINTERS, options=None, aligned=True, **constants):
    signature = types | {"k": "i32"} | dict.fromkeys(constants, "constexpr")
    plain = [index for index, kind in enumerate(signature.values()) if kind[0] in "*i"]
    attributes = {(index,): [["tt.divisibility", 16]] for index in plain if aligned}
    gpu = GPUTarget("cuda", 90, 32) if target == "sm90" else GPUTarget("hip", target, 64)
    return Specimen(target, triton.compile(ASTSource(function, signature, constants, attributes), gpu, options))


@cache
def _sass(cubin):
    return sass.disassemble(cubin, Path(triton.__file__).parents[1])
