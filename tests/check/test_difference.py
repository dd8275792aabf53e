"""What rounding explains between two versions of a function, with torch standing in for the kernels."""

import pytest
import torch

from flopwatch import Case
from flopwatch.build.recipe import Recipe
from flopwatch.check.old_against_new import Incomparable, Observation, difference_between


def difference(old, new, *inputs, **fields):
    def observe(function, nudge=None):
        copies = [each.clone() for each in inputs]
        output = function(*(nudge(copies) if nudge else copies))
        tensors = copies if output is None else [output]
        recipe = Recipe((), (), (), in_place=output is None)
        return Observation(
            recipe, list(inputs), tensors, [torch.ones_like(t, dtype=bool) for t in tensors], output is None
        )

    return difference_between(
        Case("any", print, print, **fields), observe(old), observe(new), lambda n: observe(old, n).tensors
    )


def normal(*shape, dtype=torch.float32, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def product(pieces, scale=1.0, skip=0):
    def function(a, b):
        parts = zip(a.float().chunk(pieces, 1), b.float().chunk(pieces), strict=True)
        return (scale * sum([x @ y for x, y in parts][skip:])).to(a.dtype)

    return function


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_sum_may_be_reordered_but_not_scaled_or_shortened(dtype, seed):
    inputs = normal(64, 2048, dtype=dtype, seed=seed), normal(2048, 64, dtype=dtype, seed=seed + 9)
    assert difference(product(1), product(64), *inputs) is None
    assert difference(product(1), product(64, scale=1.02), *inputs)
    assert difference(product(1), product(64, skip=1), *inputs)


def test_what_cancels_to_nothing_may_be_any_small_number():
    def residue(order):
        return lambda x: (x - x.mean(1, keepdim=True))[:, order].cumsum(1)[:, -1]

    assert (
        difference(residue(torch.arange(4096)), residue(torch.arange(4096).flip(0)), normal(32, 4096) * 3 + 1) is None
    )


@pytest.mark.parametrize("seed", range(5))
def test_ties_may_break_the_other_way_but_another_maximum_may_not_win(seed):
    x = normal(512, 512, dtype=torch.bfloat16, seed=seed)

    def last(x):
        return 511 - x.flip(1).argmax(1)

    assert not torch.equal(last(x), x.argmax(1))
    assert difference(lambda x: x.argmax(1), last, x) is None
    assert difference(lambda x: x.argmax(1), lambda x: x[:, :448].argmax(1), x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_quantiser_may_take_the_next_step_at_a_boundary(dtype):
    x = normal(1 << 20, dtype=dtype)

    def quantiser(scale):
        return lambda x: (x.float() * scale).round().to(torch.int8)

    def dividing(x):
        return (x.float() / (1 / 21.7) * (1 + 1e-6)).round().to(torch.int8)

    assert difference(quantiser(21.7), dividing, x) is None
    assert difference(quantiser(21.7), quantiser(21.7 * 1.02), x)


def test_a_masks_constant_loosens_nothing_and_nan_equals_only_nan():
    x = normal(64, 64)

    def masked(scale, fill):
        return lambda x: (scale * x).masked_fill(torch.ones(64, 64).triu(1).bool(), fill)

    assert difference(masked(1, -1e30), masked(1.02, -1e30), x)
    assert difference(masked(1, torch.nan), masked(1 + 1e-6, -torch.nan), x) is None
    assert "is nan, and was 0" in difference(masked(1, 0), masked(1, torch.nan), x)
    assert difference(masked(1, 0), masked(1.02, 0), x, tolerance=0.05) is None


def test_a_launcher_that_works_in_place_is_held_by_its_inputs():
    def scaling(factor):
        return lambda x, y: y.mul_(factor)[:0].sum().item() or None

    assert difference(scaling(2), scaling(3), normal(8), normal(8)).startswith("Input 1 differs")
    with pytest.raises(Incomparable, match="changes no input"):
        difference(scaling(1), scaling(1), normal(8), normal(8))


def norm_gradient(x, w, dy, wide=True, centres=True):
    x, w, dy = (each.float() if wide else each for each in (x, w, dy))
    rstd = x.var(1, keepdim=True).rsqrt()
    unit, scaled = (x - x.mean(1, keepdim=True)) * rstd, w * dy
    return (scaled - unit * (unit * scaled).mean(1, keepdim=True) - centres * scaled.mean(1, keepdim=True)) * rstd


def attention(q, k, v, wide=True):
    q, k, v = (each.float() if wide else each for each in (q, k, v))
    return (q @ k.T / 3).softmax(1) @ v


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_operator_may_round_to_the_inputs_type_but_a_small_term_may_not_go(dtype, seed):
    def version(function, **options):
        return lambda *inputs: function(*inputs, **options).to(dtype)

    x, w, dy = (normal(rows, 512, dtype=dtype, seed=3 * seed + n) for n, rows in enumerate((64, 1, 64)))
    assert difference(version(norm_gradient), version(norm_gradient, wide=False), x, w, dy) is None
    assert difference(version(norm_gradient), version(norm_gradient, centres=False), x, w, dy)
    qkv = [normal(128, 64, dtype=dtype, seed=3 * seed + n) for n in range(3)]
    assert difference(version(attention), version(attention, wide=False), *qkv) is None
