"""What needs no GPU. on_gpu/test_baselines.py has the rest."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from flopwatch import Unsupported, baselines
from flopwatch.core import cache
from flopwatch.suites.selection import Selection

LAUNCHERS = Path(__file__).parent / "specimens/launchers.py"

CODE_OBJECT = """
import os, sys, numpy as np, torch
from flopwatch import baselines

x, y, out = torch.randn(3, 1000)
arguments = [x, y, out, np.float32(3), np.int32(1000), bytes(8), bytes(8)]
baselines.launch_code_object(sys.argv[1], "axpy", [2], 256, arguments)
torch.testing.assert_close(out, 3 * x + y)
print(os.environ["ROCBLAS_USE_HIPBLASLT"], os.environ["PYTORCH_MIOPEN_SUGGEST_NHWC"])
"""


@pytest.fixture
def preferences(monkeypatch):
    """A ROCm build of torch, and every library that it was asked to prefer."""
    asked = ["default"]
    monkeypatch.setattr(torch.version, "hip", "7.2")
    monkeypatch.setattr(torch.backends.cuda, "preferred_blas_library", lambda *name: asked.extend(name) or asked[-1])
    monkeypatch.delenv("ROCBLAS_USE_HIPBLASLT", raising=False)
    return asked


def test_a_missing_package_makes_its_baseline_absent():
    assert baselines.installed("numpy.linalg") is np.linalg
    with pytest.raises(Unsupported, match=r"^no_such_package is not installed"):
        baselines.installed("no_such_package.gemm")


def test_a_library_is_preferred_for_one_call_even_if_it_raises(preferences):
    assert baselines.with_blas("rocblas", lambda x: (x, preferences[-1]))(1) == (1, "cublas")
    with pytest.raises(ZeroDivisionError):
        baselines.with_blas("hipblaslt", lambda: 1 / 0)()
    assert preferences == ["default", "cublas", "default", "cublaslt", "default"]


def test_hipblaslt_is_not_timed_under_the_name_of_rocblas(preferences, monkeypatch):
    monkeypatch.setenv("ROCBLAS_USE_HIPBLASLT", "1")
    with pytest.raises(Unsupported, match="Unset it"):
        baselines.with_blas("rocblas", abs)(1)
    assert baselines.with_blas("hipblaslt", abs)(-1) == 1


def test_an_unknown_library_is_refused_at_once_and_amds_need_rocm(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", None)
    with pytest.raises(ValueError, match="hipblaslt, rocblas, ck, not 'mkl'"):
        baselines.with_blas("mkl", abs)
    with pytest.raises(Unsupported, match="ck needs a ROCm build"):
        baselines.with_blas("ck", abs)(1)


def test_a_function_is_compiled_at_its_first_call_and_for_fixed_shapes():
    shapes = []

    def backend(graph, inputs):
        shapes.append([tuple(tensor.shape) for tensor in inputs])
        return graph

    double = baselines.compiled(lambda x: 2 * x, backend=backend)
    assert shapes == []
    assert [double(torch.ones(size)).sum() for size in (4, 4, 8, 16)] == [8, 8, 16, 32]
    assert shapes == [[(4,)], [(8,)], [(16,)]]


def test_a_code_object_is_launched_and_amds_libraries_get_their_settings(cpu, installed, stand_in, tmp_path):
    (build,) = cpu.build(Selection(LAUNCHERS, ("plain",), ("gfx950",)), [installed])
    (launch,) = build.artifact.problem.recipe.launches()
    (tmp_path / "axpy.hsaco").write_bytes(cache.get_blob(launch.binary.image))
    command = [sys.executable, "-c", CODE_OBJECT, tmp_path / "axpy.hsaco"]
    done = subprocess.run(command, env=os.environ | stand_in, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "0 1\n"), done.stderr


def test_a_code_object_that_is_missing_or_given_a_bare_number_says_so(tmp_path):
    with pytest.raises(Unsupported, match="has not been built"):
        baselines.launch_code_object(tmp_path / "absent.co", "saxpy", [1], 64, [])
    with pytest.raises(TypeError, match="size of the argument 7 is unknown"):
        baselines.launch_code_object(LAUNCHERS, "saxpy", [1], 64, [np.int32(1), 7])
