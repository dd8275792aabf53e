"""Right and wrong kernels, played by torch with the roundings that a real one would do."""

import pytest
import torch
from torch.nn import functional

from flopwatch import Case
from flopwatch.check.expectation import Expectation
from flopwatch.check.rounding import Rounding
from flopwatch.core.floats import float_types
from flopwatch.suites.tensors import POISON, seeded_inputs, tensors_in

F16, BF16, E4M3 = torch.float16, torch.bfloat16, torch.float8_e4m3fn


class Judge:
    """Calling it with a kernel gives the fault. The keywords say what the kernel's code would show."""

    def __init__(self, inputs, reference, values=(), factors=(), atomics=(), rough_functions=False, **fields):
        self.fresh = lambda: seeded_inputs(lambda _: inputs(), torch.device("cpu"))
        self.expectation = Expectation(Case("any", print, print, reference, **fields), self.fresh)
        self.rounding = Rounding(*map(float_types, (values, factors, atomics)), rough_functions=rough_functions)

    def __call__(self, kernel, masks=None):
        return self.expectation.fault(tensors_in(kernel(*self.fresh())), self.rounding, masks)


def normal(*shape, dtype=torch.float32, scale=1.0, count=1):
    return lambda: [(torch.randn(shape) * scale).to(dtype) for _ in range(count)]


def product(a, b):
    return a.float() @ b.float().T


def in_steps(a, b, step=256):
    return sum(product(*parts) for parts in zip(a.split(step, 1), b.split(step, 1), strict=True))


@pytest.mark.parametrize("k", [256, 32768])
@pytest.mark.parametrize(("dtype", "result"), [(F16, F16), (BF16, BF16), (E4M3, BF16), (F16, torch.float32)])
def test_a_gemm_may_round_but_not_drop_a_step_in_one_tile_or_be_one_percent_off(dtype, result, k):
    def short(a, b):
        c = product(a, b)
        c[:16, :16] -= product(a[:16, -32:], b[:16, -32:])
        return c.to(result)

    judge = Judge(normal(32, k, dtype=dtype, count=2), product, {result} - {torch.float32}, [dtype])
    assert judge(lambda a, b: in_steps(a, b).to(result)) is None
    assert judge(short)
    assert judge(lambda a, b: (in_steps(a, b) * 1.01).to(result))


@pytest.mark.parametrize("narrow", [F16, BF16, E4M3])
def test_factors_may_be_rounded_only_by_code_that_does_so(narrow):
    def kernel(a, b):
        return product(a.to(narrow), b.to(narrow))

    inputs = normal(64, 64, count=2)
    for reference in [product] if narrow == E4M3 else [product, lambda a, b: (a[:, None] * b).sum(2)]:
        judge = Judge(inputs, reference, [narrow], [narrow])
        assert judge(kernel) is None
        assert judge(lambda a, b: kernel(a[:, 8:], b[:, 8:]))
    assert Judge(inputs, product)(kernel)


def test_a_fine_output_may_have_rounded_factors_where_the_reference_spells_its_product_out():
    def kernel(a, b, scale=1.0):
        c = product(a.to(BF16), b.to(BF16))
        return c.to(BF16), c * scale

    judge = Judge(normal(64, 64, count=2), lambda a, b: ((a[:, None] * b).sum(2),) * 2, [BF16], [BF16])
    assert judge(kernel) is None
    assert judge(lambda a, b: kernel(a, b, 1.02)).startswith("Output 1")


@pytest.mark.parametrize("bend", [torch.relu, lambda c: c.relu() ** 2, lambda c: (c > 0).float()])
def test_rounding_may_carry_a_value_past_a_kink_or_a_jump(bend):
    judge = Judge(normal(1024, 32, count=2), lambda a, b: bend(product(a, b)), [BF16], [BF16])
    assert judge(lambda a, b: bend(product(a.to(BF16), b.to(BF16)))) is None
    assert judge(lambda a, b: bend(product(a, b) + 0.5))


@pytest.mark.parametrize("first", [0, 1e-4])
def test_a_zero_or_a_small_value_may_come_from_cancellation_but_not_leak(first):
    def terms(x):
        return torch.cat([x[:, :1] * first, x[:, 1:]], 1)

    def from_the_end(x):
        return x.sum(1, keepdim=True) - x.flip(1).cumsum(1).flip(1) + x

    def reference(x):
        return terms(x).cumsum(1)

    judge = Judge(normal(64, 32), reference)
    assert judge(lambda x: from_the_end(terms(x))) is None
    assert judge(lambda x: reference(x).index_fill(1, torch.tensor(0), 1e-3))


def test_a_reference_that_changes_from_run_to_run_excuses_nothing():
    total = torch.zeros(256)
    assert Judge(normal(256), lambda x: total.add_(x))(lambda x: x * 1.5)


def test_tf32_cuts_bits_off_so_its_errors_may_all_lie_on_one_side():
    def cut(x):
        return (x.view(torch.int32) & -(1 << 13)).view(torch.float32)

    judge = Judge(lambda: [torch.rand(64, 512), torch.rand(64, 512)], product, factors=["tf32"])
    assert judge(lambda a, b: product(cut(a), cut(b))) is None
    assert judge(lambda a, b: product(a, b) * 1.005)


def test_scaled_8_bit_factors_are_not_taken_for_rounded_ones():
    judge = Judge(normal(64, 512, dtype=E4M3, count=2), lambda a, b: product(a.float() * 0.3, b), [BF16], [E4M3])
    assert judge(lambda a, b: (in_steps(a, b) * 0.3).to(BF16)) is None
    assert judge(lambda a, b: (in_steps(a, b) * 0.303).to(BF16))


def test_integer_codes_get_the_bounds_of_the_values_that_they_stand_for():
    def decoded(codes):
        return torch.tensor([0.0, 0.3, -0.7, 1.1])[codes]

    def codes():
        return [torch.randint(4, (64, 1024)) for _ in "ab"]

    judge = Judge(codes, lambda a, b: product(decoded(a) - 0.175, decoded(b)))
    assert judge(lambda a, b: in_steps(decoded(a), decoded(b)) - 0.175 * decoded(b).sum(1)) is None
    assert judge(lambda a, b: product(decoded(a) - 0.176, decoded(b)))


PRODUCTS = {
    "matmul": lambda a, b: a @ b.T,
    "linear": functional.linear,
    "einsum": lambda a, b: torch.einsum("md,nd->mn", a, b),
    "addmm": lambda a, b: torch.addmm(torch.zeros(()), a, b.T),
    "baddbmm": lambda a, b: torch.baddbmm(torch.zeros(()), a[None], b.T[None])[0],
    "addbmm": lambda a, b: torch.addbmm(torch.zeros(()), a[None], b.T[None]),
}


@pytest.mark.parametrize(("dtype", "spelling"), [(F16, "matmul"), *((BF16, name) for name in PRODUCTS)])
def test_attention_may_round_its_queries_and_probabilities(dtype, spelling):
    def reference(q, k, v):
        scores = PRODUCTS[spelling](q.float(), k.float()) * 0.125**1.1
        return scores.softmax(1) @ v.float(), scores.logsumexp(1)

    def kernel(q, k, v, factor=1.0, keys=512):
        scores = product(q * 0.125**1.1, k)[:, :keys]
        top = scores.amax(1, keepdim=True)
        p = (scores - top).exp()
        total = p.sum(1, keepdim=True)
        return (p.to(dtype).float() @ v[:keys].float() / total).to(dtype), (top + total.log())[:, 0] * factor

    judge = Judge(normal(512, 64, dtype=dtype, count=3), reference, [dtype], [dtype])
    assert judge(kernel) is None
    assert judge(lambda *qkv: kernel(*qkv, keys=511)).startswith("Output 0")
    assert judge(lambda *qkv: kernel(*qkv, factor=1.005)).startswith("Output 1")


@pytest.mark.parametrize("dtype", [BF16, E4M3])
@pytest.mark.parametrize("rows", [1, 64])
def test_one_outputs_rounding_does_not_loosen_another(dtype, rows):
    def quantised(x):
        scale = x.float().abs().amax(1, keepdim=True) / 440
        return (x / scale).to(dtype), scale

    judge = Judge(normal(rows, 256, dtype=dtype if dtype == BF16 else torch.float32), quantised, [dtype])
    assert judge(lambda x: (quantised(x)[0], quantised(x)[1] * (1 + 1e-6))) is None
    assert judge(lambda x: (quantised(x)[0], quantised(x)[1] * 1.005)).startswith("Output 1")


@pytest.mark.parametrize("dtype", [torch.float32, BF16])
def test_small_values_count_beside_huge_ones(dtype):
    def masked(x, factor=0.1):
        return torch.where(torch.ones(64, 64).tril() > 0, x.float() * factor, -1e9)

    judge = Judge(normal(64, 64, dtype=dtype), masked, {dtype} - {torch.float32})
    assert judge(lambda x: masked(x).to(dtype)) is None
    assert judge(lambda x: masked(x, 0.101).to(dtype))

    judge = Judge(normal(8, 512, dtype=dtype, scale=6), lambda x: x.float().softmax(1))
    assert judge(lambda x: x.softmax(1)) is None
    assert judge(lambda x: functional.threshold(x.softmax(1), 1e-12, 0))
    assert Judge(normal(64, scale=1e-30), lambda x: 2 * x)(lambda x: 2.1 * x)


@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        (lambda x: (x - x.mean()).sum(), lambda x: (x - x.mean()).view(64, -1).sum(1).cumsum(0)[-1]),
        (lambda x: 1 - (x * 1e-4).exp(), lambda x: -(x * 1e-4).expm1()),
        (lambda x: (x * 1e-3).tanh(), lambda x: 2 * (x * 2e-3).sigmoid() - 1),
        (lambda x: functional.softplus(x * 8), lambda x: (1 + (x * 8).exp()).log()),
        (lambda x: functional.gelu(x * 3), lambda x: 1.5 * x * (1 + (x.double() * 3 / 2**0.5).erf().float())),
        (lambda x: torch.layer_norm(x + 30, x.shape), lambda x: (x + 30 - (x.mean() + 30)) / x.std(0, False)),
        (lambda x: (x * 25 - 100).exp(), lambda x: functional.threshold((x * 25 - 100).exp(), 1.17e-38, 0)),
        (lambda x: (torch.arange(len(x)) * 0.37).cos(), lambda x: (torch.arange(len(x)).double() * 0.37).cos().float()),
        (lambda x: (x * 20).view(-1, 8).log_softmax(1), lambda x: (x * 20).view(-1, 8).double().log_softmax(1).float()),
        (lambda x: x.cumsum(0), lambda x: x.sum() - x.flip(0).cumsum(0).flip(0) + x),
    ],
)
def test_cancellation_and_underflow_are_no_fault(reference, kernel):
    judge = Judge(normal(1 << 16), reference)
    assert judge(kernel) is None
    assert judge(lambda x: kernel(x) * 1.02 + (0.1 if reference(x).dim() == 0 else 0))


def test_an_approximate_tanh_is_allowed_where_the_code_has_one():
    def kernel(x):
        return 0.5 * x * (1 + (0.7978845608 * (x + 0.044715 * x**3)).tanh().half().float())

    def reference(x):
        return functional.gelu(x, approximate="tanh")

    assert Judge(normal(4096), reference, rough_functions=True)(kernel) is None
    assert Judge(normal(4096), reference)(kernel)


@pytest.mark.parametrize("dtype", [F16, BF16])
def test_either_side_may_compute_in_the_outputs_16_bit_type(dtype):
    def narrow(x, y, z):
        return functional.silu(x) * y + z + x * 0.3

    def wide(*tensors):
        return narrow(*(tensor.float() for tensor in tensors))

    inputs = normal(1 << 17, dtype=dtype, count=3)
    assert Judge(inputs, wide, [dtype])(narrow) is None
    judge = Judge(inputs, narrow, [dtype])
    assert judge(lambda *tensors: wide(*tensors).to(dtype)) is None
    assert judge(lambda *tensors: (wide(*tensors) * 1.02).to(dtype))


def test_a_fused_reference_may_cancel_inside():
    def gradients(*tensors):
        *leaves, d_out = (tensor.clone().requires_grad_() for tensor in tensors)
        return torch.autograd.grad(functional.scaled_dot_product_attention(*leaves, is_causal=True), leaves, d_out)

    judge = Judge(normal(1, 2, 64, 32, count=4), lambda *tensors: gradients(*(each.double() for each in tensors)))
    assert judge(gradients) is None
    assert judge(lambda q, k, v, d_out: gradients(q, k, v, d_out * 1.001))


@pytest.mark.parametrize("dtype", [torch.float32, BF16])
def test_attentions_gradient_may_start_from_the_output_where_the_reference_does_not(dtype):
    def by_autograd(q, k, v, d_out):
        leaf = q.float().requires_grad_()
        return torch.autograd.grad((leaf @ k.float().mT).softmax(-1) @ v.float(), leaf, d_out.float())

    def by_formula(q, k, v, d_out):
        p, dp = (q.float() @ k.float().mT).softmax(-1), d_out.float() @ v.float().mT
        return p * (dp - (p * dp).sum(-1)[..., None]) @ k.float()

    def kernel(*tensors):
        q, k, v, d_out = (each.float() for each in tensors)
        p = (q @ k.mT).softmax(-1)
        delta = ((p @ v).to(dtype) * d_out).sum(-1, keepdim=True)
        return (p * (d_out @ v.mT - delta) @ k).to(dtype)

    for reference in (by_autograd, by_formula):
        judge = Judge(normal(256, 8, 32, dtype=dtype, count=4), reference, *[{dtype} - {torch.float32}] * 2)
        assert judge(kernel) is None
        assert judge(lambda q, k, v, d_out: kernel(q, k, v, d_out * 1.02))


def test_16_bit_noise_does_not_swamp_a_reference_with_large_angles():
    def turned(x, step=0.37):
        return x.float() * (torch.arange(4096) * step).cos()

    judge = Judge(normal(4096, dtype=BF16), turned, [BF16], [BF16, "tf32"])
    assert judge(lambda x: turned(x).to(BF16)) is None
    assert judge(lambda x: turned(x, 0.3701).to(BF16))


def test_atomics_in_fp16_gather_a_rounding_for_each_term():
    judge = Judge(normal(200, 512, dtype=F16), lambda x: x.float().sum(0), atomics=[F16])
    assert judge(sum) is None
    assert judge(lambda x: sum(x[1:]))


def test_a_quantiser_may_be_one_step_off_at_a_boundary_and_nowhere_else():
    def kernel(x, half=0.5):
        return (x.double() * 20 + half - 1e-9).floor().to(torch.int8)

    judge = Judge(normal(1 << 18, dtype=F16), lambda x: (x.float() / 0.05 + 0.5).floor().to(torch.int8))
    assert not torch.equal(kernel(*judge.fresh()), *judge.expectation.expected)
    assert judge(kernel) is None
    assert judge(lambda x: kernel(x, 0.49))


def test_integer_work_is_exact_however_the_reference_does_it():
    def bytes_():
        return [torch.randint(-128, 128, (32, 512), dtype=torch.int8) for _ in "ab"]

    judge = Judge(bytes_, lambda a, b: product(a, b).int(), factors=["tf32"])
    assert judge(lambda a, b: a.int() @ b.int().T) is None
    assert judge(lambda a, b: (a.int() @ b.int().T) | 1)

    judge = Judge(lambda: [torch.arange(10) + 2**60], lambda x: x)
    assert judge(lambda x: x) is None
    assert judge(lambda x: x + 1)
    assert judge(lambda x: x ^ -(2**63))
    assert "shape" in judge(lambda x: x[None])


def test_an_index_that_noise_pushes_out_of_range_does_no_harm():
    def looked_up(x):
        return torch.linspace(1, 2, 4096)[(x * 4096).long()]

    judge = Judge(lambda: [torch.cat([torch.rand(4095), torch.tensor([1 - 2.0**-24])])], looked_up)
    assert "to within" in judge(lambda x: looked_up(x) * 1.01)


def test_references_may_use_autograd_numpy_or_their_inputs_memory():
    def gradient(x):
        leaf = x.clone().requires_grad_()
        return torch.autograd.grad((leaf**3 / 3 - leaf * 0.7).sum(), leaf)

    for reference in (gradient, lambda x: torch.from_numpy(x.numpy() ** 2 - 0.7), lambda x: x.square_().sub_(0.7)):
        judge = Judge(normal(1 << 16), reference)
        with torch.no_grad():
            assert judge(lambda x: (x - 0.7**0.5) * (x + 0.7**0.5)) is None
            assert judge(lambda x: x * x - 0.701)


def test_unwritten_elements_are_named():
    judge = Judge(normal(64, 64), lambda x: x)
    fault = judge(lambda x: x.index_put((torch.tensor(3), torch.tensor(5)), torch.tensor(torch.nan)))
    assert "[3, 5] is nan" in fault
    assert "tolerance=" in fault

    judge = Judge(normal(64), lambda x: x > -9)
    assert judge(lambda x: x > -9) is None
    assert judge(lambda x: torch.full(x.shape, POISON, dtype=torch.uint8).view(torch.bool))


def test_a_value_beyond_the_outputs_type_may_be_infinite():
    judge = Judge(normal(64), lambda x: x.where(x > 0, -1e9), [F16])
    assert judge(lambda x: x.where(x > 0, -1e9).half()) is None
    assert judge(lambda x: x.where(x > 0.1, -1e9).half())


def test_masks_choose_the_elements_that_count():
    def kernel(x):
        return x.where(torch.arange(256) < 100, torch.nan)

    for fields in ({}, {"tolerance": 1e-3}, {"check": lambda got, want, _: torch.testing.assert_close(got, want)}):
        judge = Judge(normal(256), lambda x: x, **fields)
        assert judge(kernel, [torch.arange(256) < 100]) is None
        assert judge(kernel, [torch.arange(256) < 101])


def test_a_tolerance_is_a_relative_error_in_norm():
    judge = Judge(normal(64, 64), lambda x: x, tolerance=0.02)
    assert judge(lambda x: x + 0.015 * x.flip(0)) is None
    assert "relative error of 0.03; the tolerance is 0.02" in judge(lambda x: x * 1.03)


def test_a_top_k_with_ties_needs_a_check_and_is_told_so():
    def scores():
        return [torch.randint(8, (16, 64)).float()]

    def reference(x):
        return x.argsort(dim=1, descending=True, stable=True)[:, :4]

    def from_the_end(x):
        return 63 - reference(x.flip(1))

    def same_scores(outputs, expected, inputs):
        assert torch.equal(inputs[0].gather(1, outputs[0]), inputs[0].gather(1, expected[0])), "Other scores."

    assert "check= where several answers are right" in Judge(scores, reference)(from_the_end)
    judge = Judge(scores, reference, check=same_scores)
    assert judge(from_the_end) is None
    assert "Other scores." in judge(lambda x: reference(-x))


def test_a_check_may_answer_but_any_other_error_is_its_own():
    assert Judge(normal(8), torch.abs, check=lambda got, want, _: torch.equal(*got, *want))(torch.neg)
    with pytest.raises(RuntimeError, match="The case's check raised"):
        Judge(normal(8), torch.abs, check=lambda got, want, _: got[1])(torch.abs)


def test_an_overwritten_input_is_noted_unless_it_is_returned_or_the_reference_writes_it_too():
    def note(reference, launch):
        judge = Judge(normal(8, count=2), reference)
        inputs = judge.fresh()
        comparison = judge.expectation.compare([launch(*inputs)], inputs, None)
        assert comparison.fault is None
        return comparison.note

    def spoiling(x, y):
        return x + y + y.zero_()

    assert "overwrites input 1" in note(torch.add, spoiling)
    assert note(torch.add, torch.add) is None
    assert note(torch.add, torch.Tensor.add_) is None
    assert note(spoiling, spoiling) is None
