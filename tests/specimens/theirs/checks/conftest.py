import pytest
import torch


@pytest.fixture
def x():
    return torch.randn(200, device="cuda")
