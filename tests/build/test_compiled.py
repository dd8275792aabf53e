"""torch.compile, and the kernels that Inductor generates."""

from pathlib import Path

import pytest

from flopwatch.build.recipe import Launch, TorchOp, Tuned
from flopwatch.suites.selection import Selection

SUITE = Path(__file__).parents[1] / "specimens/compiled.py"
THEIRS = SUITE.parent / "theirs"
MISFIT = """
import torch, triton
from flopwatch import Case
from flopwatch.build.recorder.inductor.patching import patch

{}
launchers = dict(plain=torch.neg, compiled=torch.compile(lambda x: -x))
CASES = [Case(name, lambda device: torch.ones(4, device=device), launch) for name, launch in launchers.items()]
"""


@pytest.fixture(scope="module")
def build(cpu, installed):
    def one(name, target="gfx950", suite=SUITE):
        (built,) = cpu.build(Selection(suite, (name,), (target,)), [installed])
        return built

    return one


def steps_of(build, kind):
    return [step for step in build.artifact.problem.recipe.steps if isinstance(step, kind)]


@pytest.mark.parametrize("name", ["generated", "pointwise", "own_kernels", "two_graphs", "training"])
def test_it_is_recorded_and_right(cpu, results_of, name):
    result = results_of(cpu, SUITE, name)[name]
    assert (result.status, result.checked) == ("ok", "emulator"), result.reason


def test_each_configuration_that_inductor_would_time_is_built(build):
    (of_reduction,) = steps_of(build("two_graphs"), Tuned)[-1:]
    (of_own_kernel,) = steps_of(build("own_kernels"), Tuned)
    for tuned, word in ((of_reduction, "softmax"), (of_own_kernel, "axpy")):
        binaries = [launch.binary for choice in tuned.choices for launch in choice.steps if isinstance(launch, Launch)]
        assert len({binary.machine_hash for binary in binaries}) == len(tuned.choices) > 1
        assert all(word in binary.entry for binary in binaries)


def test_a_product_that_inductor_leaves_to_torch_is_a_step_of_torchs(build):
    assert sum("mm." in step.name for step in steps_of(build("training"), TorchOp)) == 2


def test_it_is_timed_without_compiling_its_reference(gpu, results_of, monkeypatch):
    monkeypatch.setenv("CXX", "/no/compiler")
    result = results_of(gpu, SUITE, "pointwise")["pointwise"]
    assert (result.status, result.checked) == ("ok", "gpu"), result.reason
    assert result.seconds > 0
    assert result.coverage.endswith("held against a real call"), result.reason


def test_a_build_is_reused_until_a_variable_that_it_traced_changes(build, monkeypatch):
    build("pointwise")
    assert not build("pointwise").compiled
    monkeypatch.setenv("COMPILED_FACTOR", "3")
    assert build("pointwise").compiled


def test_a_generated_kernel_is_only_for_the_gpu_that_it_names(build):
    artifact = build("generated", "sm90").artifact
    assert artifact.status == "unsupported"
    assert "Inductor generated triton_poi_neg for gfx950" in artifact.reason


def test_a_search_that_needs_the_gpu_is_not_recorded(build):
    artifact = build("searching").artifact
    assert artifact.native
    assert "max-autotune" in artifact.reason


def test_a_torch_that_a_patch_does_not_fit_costs_only_what_compiles(build, tmp_path):
    suite = tmp_path / "misfit.py"
    suite.write_text(MISFIT.format("patch('torch._dynamo', lambda dynamo: dynamo.what_a_release_removed)"))
    assert not build("plain", suite=suite).artifact.native
    assert "does not know the compiler of torch" in build("compiled", suite=suite).artifact.reason


def test_a_triton_that_inductor_cannot_work_with_is_unsupported(build, tmp_path):
    suite = tmp_path / "misfit.py"
    suite.write_text(MISFIT.format("del triton.language.program_id"))
    artifact = build("compiled", suite=suite).artifact
    assert artifact.status == "unsupported"
    assert "cannot compile with this Triton" in artifact.reason


def test_a_scripts_compiled_provider_is_a_case_that_is_compiled_for_its_own_shapes(gpu, results_of):
    results = results_of(gpu, THEIRS / "bench_compiled.py")
    assert list(results) == ["bench_compiled/compiled/n=64", "bench_compiled/compiled/n=300"]
    for result in results.values():
        assert (result.status, result.native, [each.name for each in result.baselines]) == ("ok", False, ["eager"])
        assert result.coverage.endswith("held against a real call"), result.reason


def test_a_tests_assertions_are_run_in_each_of_inductors_configurations(cpu, results_of):
    right, wrong = results_of(cpu, THEIRS / "compiling").values()
    assert (right.status, right.checked) == ("ok", "emulator"), right.reason
    assert right.coverage.startswith("the test's own assertions, in all")
    assert wrong.status == "wrong"
    assert "test_compiling.py:9: An assertion fails" in wrong.reason
