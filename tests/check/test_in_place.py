"""Launchers that return nothing, with torch standing in for the kernels."""

import pytest
import torch

from flopwatch import Case
from flopwatch.check.expectation import Expectation
from flopwatch.suites.tensors import seeded_inputs


def inputs(device):
    return torch.randn(64), torch.randn(64), torch.empty(64)


def compared(launch, reference=None, **fields):
    def fresh():
        return seeded_inputs(inputs, torch.device("cpu"))

    given = fresh()
    launch(*given)
    return Expectation(Case("any", inputs, launch, reference, **fields), fresh).compare([], given, None)


def softmax_in_place(x, y, scratch):
    y.copy_(x.softmax(0))


def test_what_the_reference_returns_is_held_against_the_inputs_that_changed():
    def reference(x, y, out):
        return x + y

    assert compared(lambda x, y, out: torch.add(x, y, out=out), reference) == (None, None)
    assert compared(lambda x, y, out: y.sub_(x), reference).fault.startswith("Input 1 differs")
    assert "changes no input, but the reference returns 1 tensor" in compared(lambda *_: None, reference).fault
    assert "changes inputs 0, 2, but" in compared(lambda x, y, out: out.copy_(x.add_(y)), reference).fault


def test_a_reference_that_works_in_place_is_held_to_by_every_input_but_a_workspace():
    def by_steps(x, y, scratch, factor=1.0):
        torch.div(torch.exp(x, out=scratch), scratch.sum() * factor, out=y)

    assert compared(by_steps, softmax_in_place).fault is None
    assert compared(lambda *each: by_steps(*each, 1.01), softmax_in_place).fault.startswith("Input 1 ")
    assert compared(lambda *_: None, softmax_in_place).fault.startswith("Input 1 ")
    assert "changes input 0" in compared(lambda x, y, _: y.copy_(x.copy_(x.softmax(0))), softmax_in_place).fault
    with pytest.raises(TypeError, match="or write to an input"):
        compared(by_steps, lambda *_: None)


def test_a_check_is_given_the_inputs_that_changed():
    def sums_to_one(outputs, expected, inputs):
        (output,) = outputs
        return output.sum().isclose(torch.ones(()))

    assert compared(softmax_in_place, check=sums_to_one).fault is None
    assert compared(lambda x, y, _: y.add_(x), check=sums_to_one).fault
