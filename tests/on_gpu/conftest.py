"""These tests use the real GPU, in pytest's own process. `make test-gpu` runs them."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from flopwatch.build.replay import Replay
from flopwatch.measure.gpu.device import this_gpu
from flopwatch.measure.gpu.lock import FOLDER_VARIABLE
from flopwatch.measure.gpu.presence import NoGpu, may_have_gpu
from flopwatch.pipeline import Pipeline
from flopwatch.suites.loading import load_cases
from flopwatch.suites.selection import Selection
from flopwatch.suites.tensors import seeded_inputs

FOLDER = Path(__file__).parent
SUITE = FOLDER.parent / "specimens/demanding.py"


@pytest.fixture(scope="session")
def real_gpu(request, visible_gpus, own_locks):
    if not may_have_gpu():
        pytest.skip("needs a GPU")
    # A process chooses its GPUs once and for all, so it cannot serve tests that expect none.
    if not all(item.path.is_relative_to(FOLDER) for item in request.session.items):
        pytest.skip("needs a process of its own: make test-gpu")
    for name, value in visible_gpus.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value
    del os.environ[FOLDER_VARIABLE]
    try:
        gpu = this_gpu()
    except NoGpu as error:
        pytest.skip(str(error))
    if gpu.stand_in:
        pytest.skip("needs a real GPU")
    return gpu


@pytest.fixture(scope="session", autouse=True)
def preparing(real_gpu, cpu, installed):
    """The cases are built and the GPU worker starts while the first tests, which need neither, are running."""
    with Pipeline() as pipeline, ThreadPoolExecutor() as threads:
        selection = Selection(SUITE, (), (real_gpu.target.name,))
        yield threads.submit(cpu.build, selection, [installed]), threads.submit(lambda: pipeline.machine and pipeline)


@pytest.fixture
def builds(preparing):
    return {build.case.name: build for build in preparing[0].result()}


@pytest.fixture
def pipeline(preparing):
    return preparing[1].result()


@pytest.fixture
def replayed(real_gpu, builds):
    """Gives a case's replay, its inputs and its reference. The test is skipped if the case is for another GPU."""

    def load(name):
        case, artifact = load_cases(SUITE)[name], builds[name].artifact
        if real_gpu.target.name not in builds[name].case.targets:
            pytest.skip(f"{name} is for another GPU")
        assert artifact.problem, artifact.reason
        replay = Replay(artifact.problem.recipe, real_gpu.load, real_gpu.device, poison=True)
        return replay, seeded_inputs(case.inputs, real_gpu.device), case.reference

    yield load
    real_gpu.release()
