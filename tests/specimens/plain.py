"""Plain Triton kernels that share nothing with the built-in suite. torch says what each should give."""

from functools import partial

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from flopwatch import Case

N, BLOCK = 700, 512
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]


def random(dtype, device, *shape):
    if dtype.is_floating_point:
        return torch.randn(shape, device=device).to(dtype)
    limits = torch.iinfo(dtype)
    return torch.randint(limits.min // 2, limits.max // 2, shape, dtype=dtype, device=device)


def fp8(device, kind):
    fnuz = torch.version.hip and "gfx942" in torch.cuda.get_device_properties(device).gcnArchName
    return getattr(
        torch, {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2fn" if fnuz else "float8_e5m2"}[kind] + "uz" * bool(fnuz)
    )


@triton.jit
def elementwise(X, Y, Out, n, FUNCTION: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    results = FUNCTION(tl.load(X + at, at < n, other=1), tl.load(Y + at, at < n, other=1))
    for row in tl.static_range(len(results)):
        tl.store(Out + row * n + at, results[row], at < n)


@triton.jit
def arithmetic(x, y):
    return x + y, x - y, x * y, tl.maximum(x, y), tl.minimum(x, y), tl.abs(x), tl.where(x < y, x, -y), x >= y, x != y


def torch_arithmetic(x, y):
    return (
        x + y,
        x - y,
        x * y,
        torch.maximum(x, y),
        torch.minimum(x, y),
        x.abs(),
        torch.where(x < y, x, -y),
        x >= y,
        x != y,
    )


@triton.jit
def bitwise(x, y):
    return x & y, x | y, x ^ y, ~x, x << (y & 3), x >> (y & 3), x // (y | 1), x % (y | 1), (x & y) | (~x & (y >> 1))


def torch_bitwise(x, y):
    quotient = torch.div(x, y | 1, rounding_mode="trunc")
    return x & y, x | y, x ^ y, ~x, x << (y & 3), x >> (y & 3), quotient, x - quotient * (y | 1), x & y | ~x & y >> 1


@triton.jit
def functions(x, y):
    size = tl.abs(y) + 0.5
    plain = tl.exp(x), tl.log(size), tl.sqrt(size), tl.rsqrt(size), x / size, tl.floor(x * 3), tl.ceil(x), tl.sigmoid(x)
    return plain + (tl.erf(x), libdevice.tanh(x), libdevice.pow(size, x), tl.clamp(x, -0.5, 0.5))  # noqa: RUF005


def torch_functions(x, y):
    size = y.abs() + 0.5
    plain = x.exp(), size.log(), size.sqrt(), size.rsqrt(), x / size, (x * 3).floor(), x.ceil(), x.sigmoid()
    return *plain, x.erf(), x.tanh(), size**x, x.clamp(-0.5, 0.5)


@triton.jit
def waves(x, y):
    return tl.sin(x * 5), tl.cos(y * 5)


@triton.jit(noinline=True)
def called(x):
    return x * 3 + 1


@triton.jit
def calling(x, y):
    return (x + called(tl.sum(y * 0)),)


def elementwise_case(name, dtype, function, reference):
    def launch(x, y):
        out = torch.empty(len(reference(x, y)), N, dtype=dtype, device=x.device)
        elementwise[(triton.cdiv(N, BLOCK),)](x, y, out, N, function, BLOCK)
        return out

    def inputs(device):
        return random(dtype, device, N), random(dtype, device, N)

    return Case(f"{name}/{dtype}", inputs, launch, lambda x, y: torch.stack([row.to(dtype) for row in reference(x, y)]))


@triton.jit
def convert(X, Out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(Out + at, tl.load(X + at).to(Out.dtype.element_ty))


def conversion_case(source, target):
    def dtype(name, device):
        return fp8(device, name) if isinstance(name, str) else name

    def launch(x):
        out = torch.empty_like(x, dtype=dtype(target, x.device))
        convert[(1,)](x, out, len(x))
        return out.double()

    def inputs(device):
        return (torch.randn(2048, device=device) * 20).to(dtype(source, device))

    return Case(
        f"convert/{source}/{target}", inputs, launch, lambda x: x.to(dtype(target, "cuda")).double(), tolerance=0
    )


@triton.jit
def reductions(X, Rows, Columns, Scan, R: tl.constexpr, C: tl.constexpr):
    r, c = tl.arange(0, R), tl.arange(0, C)
    x = tl.load(X + r[:, None] * C + c[None, :])
    tl.store(Rows + r, tl.sum(x, 1))
    tl.store(Rows + R + r, tl.argmax(x, 1))
    tl.store(Columns + c, tl.min(x, 0))
    tl.store(Scan + c[None, :] * R + r[:, None], tl.cumsum(x, 1))
    tl.store(Scan + R * C + c[None, :] * R + r[:, None], tl.sort(x, 1))


def reduction_case(dtype, rows, columns):
    def launch(x):
        outputs = x.new_empty(2, rows), x.new_empty(columns), x.new_empty(2, columns, rows)
        reductions[(1,)](x, *outputs, rows, columns)
        return outputs

    def reference(x):
        by_row = torch.stack([x.sum(1), x.argmax(1)]).to(dtype)
        return by_row, x.amin(0), torch.stack([x.cumsum(1).T, x.sort(1).values.T]).to(dtype)

    return Case(f"reduce/{dtype}/{rows}x{columns}", lambda d: random(dtype, d, rows, columns), launch, reference)


@triton.jit
def atomics(X, Out, Lock, BLOCK: tl.constexpr, EXTREMES: tl.constexpr):
    at = tl.arange(0, BLOCK)
    x = tl.load(X + tl.program_id(0) * BLOCK + at)
    tl.atomic_add(Out + at, x)
    if EXTREMES:
        tl.atomic_max(Out + BLOCK + at, x)
        tl.atomic_min(Out + 2 * BLOCK + at, x)
    while tl.atomic_cas(Lock, 0, 1) == 1:
        pass
    tl.store(Out + 3 * BLOCK + at, tl.load(Out + 3 * BLOCK + at) + x)
    tl.debug_barrier()
    tl.atomic_xchg(Lock, 0)


def atomic_case(dtype):
    extremes = dtype.itemsize >= 4

    def launch(x):
        out = x.new_zeros(4, 512)
        atomics[(5,)](x, out, torch.zeros(1, dtype=torch.int32, device=x.device), 512, extremes)
        return out

    def reference(x):
        return torch.stack(
            [x.sum(0), x.amax(0).clamp(min=0) * extremes, x.amin(0).clamp(max=0) * extremes, x.sum(0)]
        ).to(dtype)

    return Case(f"atomic/{dtype}", lambda device: random(dtype, device, 5, 512), launch, reference)


@triton.jit
def counts(X, Scattered, Binned, BLOCK: tl.constexpr):
    x = tl.load(X + tl.arange(0, BLOCK)) & 63
    tl.atomic_add(Scattered + x, 1)
    tl.store(Binned + tl.arange(0, 64), tl.histogram(x, 64))


def count(x):
    outputs = x.new_zeros(64), x.new_empty(64)
    counts[(1,)](x, *outputs, len(x))
    return outputs


@triton.jit
def product(A, B, C, K, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, N), tl.arange(0, BK)
    total = tl.zeros((M, N), C.dtype.element_ty)
    for start in range(0, K, BK):
        a = tl.load(A + m[:, None] * K + start + k[None, :])
        b = tl.load(B + (start + k[:, None]) * N + n[None, :])
        total = tl.dot(a, b, total, out_dtype=total.dtype)
    tl.store(C + m[:, None] * N + n[None, :], total)


def product_case(dtype, m, n, block_k, **options):
    total = {torch.int8: torch.int32, torch.float64: torch.float64}.get(dtype, torch.float32)

    def inputs(device):
        kind = fp8(device, dtype) if isinstance(dtype, str) else dtype
        return random(kind, device, m, 3 * block_k), random(kind, device, 3 * block_k, n)

    def launch(a, b):
        c = torch.empty(m, n, dtype=total, device=a.device)
        product[(1,)](a, b, c, a.shape[1], m, n, block_k, **options)
        return c

    name = f"dot/{dtype}/{m}x{n}x{block_k}" + "".join(f"/{key}={value}" for key, value in options.items())
    # gfx942 rounds fp32 inputs to 10 bits, and Hopper sums 8-bit floats in 14, which the default bounds know.
    is_short = isinstance(dtype, str) and not torch.version.hip
    tolerance = None if is_short or dtype in (torch.float32, torch.int8) else 1e-5
    return Case(name, inputs, launch, lambda a, b: (a.double() @ b.double()).to(total), tolerance=tolerance)


@triton.jit
def scaled_product(A, ScaleA, B, ScaleB, C, FORMAT: tl.constexpr, BYTES: tl.constexpr):
    r, k, s = tl.arange(0, 64), tl.arange(0, BYTES), tl.arange(0, 8)
    a, b = tl.load(A + r[:, None] * BYTES + k[None, :]), tl.load(B + r[None, :] * BYTES + k[:, None])
    scale_a, scale_b = tl.load(ScaleA + r[:, None] * 8 + s[None, :]), tl.load(ScaleB + r[:, None] * 8 + s[None, :])
    tl.store(C + r[:, None] * 64 + r[None, :], tl.dot_scaled(a, scale_a, FORMAT, b, scale_b, FORMAT))


def scaled_case(kind, **options):
    def inputs(device):
        values = (
            partial(random, torch.uint8, device, 64, 128)
            if kind == "e2m1"
            else partial(random, torch.float8_e4m3fn, device, 64, 256)
        )
        return [t for _ in "ab" for t in (values(), torch.randint(124, 130, (64, 8), dtype=torch.uint8, device=device))]

    def decoded(values, scales):
        if kind == "e2m1":
            codes = torch.stack([values & 15, values >> 4], -1).flatten(1).float()
            size = codes % 8
            values = torch.where(size < 2, size / 2, (1 + size % 2 / 2) * 2 ** (size // 2 - 1)) * (1 - codes // 8 * 2)
        return values.float() * (2.0 ** (scales.float() - 127)).repeat_interleave(32, 1)

    def launch(*tensors):
        c = torch.empty(64, 64, device=tensors[0].device)
        scaled_product[(1,)](*tensors, c, kind, tensors[0].shape[1], **options)
        return c

    name = f"scaled/{kind}/{options['matrix_instr_nonkdim']}"
    return Case(
        name, inputs, launch, lambda a, x, b, y: decoded(a, x) @ decoded(b, y).T, targets=["gfx950"], tolerance=1e-5
    )


F16, BF16, F32, F64 = FLOATS
CASES = [
    *(elementwise_case("arithmetic", dtype, arithmetic, torch_arithmetic) for dtype in FLOATS + INTEGERS),
    *(elementwise_case("bitwise", dtype, bitwise, torch_bitwise) for dtype in INTEGERS),
    *(elementwise_case("functions", dtype, functions, torch_functions) for dtype in (F32, F64)),
    elementwise_case("waves", F32, waves, lambda x, y: ((x * 5).sin(), (y * 5).cos())),
    elementwise_case("call", F32, calling, lambda x, y: (x + 1,)),
    *(conversion_case(F32, target) for target in (F16, BF16, F64, "e4m3", "e5m2", torch.int8, torch.int64)),
    *(conversion_case(source, F32) for source in (F16, BF16, F64, "e4m3", "e5m2", torch.int16, torch.int64)),
    *(conversion_case(*pair) for pair in (("e4m3", F16), ("e5m2", BF16), (F16, "e4m3"), (BF16, "e5m2"))),
    *(reduction_case(*each) for each in ((F32, 16, 64), (F32, 2, 512), (torch.int32, 64, 8), (F64, 4, 64))),
    *map(atomic_case, (F32, F16, F64, torch.int32, torch.int64)),
    Case(
        "histogram",
        lambda device: random(torch.int32, device, 512),
        count,
        lambda x: [((x & 63)[:, None] == torch.arange(64, device=x.device)).sum(0).int()] * 2,
    ),
    *(product_case(dtype, 64, 64, 64) for dtype in (*FLOATS, torch.int8, "e4m3", "e5m2")),
    *(product_case(dtype, 32, 64, 128, matrix_instr_nonkdim=16) for dtype in (F16, BF16, F32, torch.int8, "e4m3")),
    product_case(F16, 16, 16, 16, num_warps=1),
    product_case(F16, 4, 64, 64),
    product_case(F16, 128, 128, 32, num_warps=8, num_stages=3),
    # Too large a tile for one wave, so it spills.
    product_case(F16, 128, 256, 32, num_warps=1, num_stages=1),
    *(scaled_case(kind, matrix_instr_nonkdim=side) for kind in ("e2m1", "e4m3") for side in (16, 32)),
]
