"""pytest files that were not written for flopwatch."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from figures import planted
from flopwatch.compare.bisect.bisection import bisect_tritons
from flopwatch.compare.gate.gate import gate
from flopwatch.core.errors import UserError
from flopwatch.core.settings import Settings
from flopwatch.measure.goal import ForRecord, ForVerdict
from flopwatch.nightly.night import Night
from flopwatch.pipeline.project import Project
from flopwatch.store.folder import Store
from flopwatch.tritons import Provider
from tests.tritons.fakes import git

THEIRS = Path(__file__).parents[1] / "specimens/theirs"
EXPECTED = {
    "test_broken.py": ("failed", "test_broken.py:1: ModuleNotFoundError"),
    "test_ops.py::test_scale[fp32]": ("ok", None),
    "test_ops.py::test_scale[fp16]": ("ok", None),
    "test_ops.py::TestDouble::test_backward": ("ok", None),
    "test_ops.py::test_stack": ("ok", None),
    "test_ops.py::test_square": ("ok", None),
    "test_ops.py::test_square_with_a_flaw": ("wrong", "With the autotune configuration BLOCK=128"),
    "test_ops.py::test_expects_too_much": ("wrong", "test_ops.py:38: An assertion fails: Tensor-likes are not close"),
    "test_ops.py::test_reads_past_the_end": ("wrong", "It reads out of bounds"),
    "test_ops.py::test_raises": ("failed", "test_ops.py:50: KeyError"),
    "test_ops.py::test_moves_make_copies": ("ok", None),
    "test_ops.py::test_the_reference_sums_as_a_gpu_does": ("ok", None),
    "test_ops.py::test_in_other_processes": ("unsupported", "It starts other processes"),
    "test_ops.py::test_with_a_data_loader": ("ok", None),
    "test_ops.py::test_skipped": ("unsupported", "It is skipped. Not today."),
}
GEMM_TEST = planted.SUITE.partition("CASES")[0].replace("from flopwatch import Case\n", "") + (
    "def test_gemm():\n"
    "    a, b = inputs('cuda')\n"
    "    torch.testing.assert_close(launch(a, b), a.float() @ b.float().T, atol=1e-3, rtol=1e-3)\n"
)


def built(pipeline, triton, *patterns, suite="checks"):
    return pipeline.build(Project(Settings(), suite=f"{THEIRS}/{suite}").selection(patterns), [triton])


def evaluated(pipeline, builds):
    return {result.case: result for result in pipeline.evaluate(builds, ForRecord()).results}


def test_each_test_that_launches_a_kernel_is_a_case_checked_by_its_own_assertions(cpu, installed):
    found = evaluated(cpu, built(cpu, installed))
    assert {name: result.status for name, result in found.items()} == {name: s for name, (s, _) in EXPECTED.items()}
    for name, (status, said) in EXPECTED.items():
        assert said in found[name].reason if said else found[name].reason is None
        assert found[name].checked == ("emulator" if status in ("ok", "wrong") else None)
    assert found["test_ops.py::test_square"].coverage == "the test's own assertions, in all 2 autotune configurations"


def test_on_a_gpu_a_test_that_passes_is_timed(gpu, installed):
    found = evaluated(gpu, built(gpu, installed, "backward", "stack", "flaw"))
    assert [(each.status, each.checked, each.seconds is not None) for each in found.values()] == [
        ("ok", "gpu", True),
        ("ok", "gpu", True),
        ("wrong", "gpu", False),
    ]


def test_a_test_from_a_bundle_runs_on_the_bundles_binaries(cpu):
    builds = built(cpu, Provider().get("3.4.0"), suite="checks/test_ops.py -k 'square or stack'")
    found = evaluated(cpu, [dataclasses.replace(build, environment=None) for build in builds])
    assert [(each.status, each.checked) for each in found.values()] == [("ok", "emulator")] * 2 + [
        ("wrong", "emulator")
    ]


def test_one_that_compares_on_the_host_is_recorded_for_a_gpu_that_has_no_emulator(cpu, installed):
    selection = Project(Settings(), suite=THEIRS / "checks/test_ops.py", targets=["sm90"]).selection(["backward"])
    (build,) = cpu.build(selection, [installed])
    assert [launch.binary.entry for launch in build.artifact.problem.recipe.launches()] == ["scale_kernel"] * 2


def test_one_that_is_too_large_to_emulate_is_not_passed_as_checked(cpu, installed, monkeypatch):
    monkeypatch.setattr(cpu.executor, "limits", dataclasses.replace(cpu.executor.limits, check_seconds=0))
    (result,) = evaluated(cpu, built(cpu, installed, suite="checks/test_ops.py::test_stack")).values()
    assert (result.status, result.checked) == ("ok", None)
    assert result.reason.startswith("Not checked: the emulator ran out of time")


def test_the_gate_runs_the_assertions_again_when_only_code_on_the_host_has_changed(cpu, tmp_path, monkeypatch):
    shutil.copy(THEIRS / "ops.py", tmp_path)
    (tmp_path / "limits.py").write_text("MOST = 3")
    (tmp_path / "test_it.py").write_text(
        "import limits, ops, torch\n"
        "def test_it():\n"
        "    assert ops.scale(torch.ones(8, device='cuda')).max().item() < limits.MOST\n"
    )
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "base")
    monkeypatch.chdir(tmp_path)
    project, verdicts = Project(suite="test_it.py"), []
    for most in ("3", "2.5", "2.00"):
        (tmp_path / "limits.py").write_text(f"MOST = {most}")
        verdicts += [each.verdict for each in gate(cpu, project, project.selection(), "main", ForVerdict()).judgements]
    assert verdicts == ["identical", "identical", "wrong"]


@pytest.fixture
def planted_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commits = planted.plant(tmp_path / "triton", 3, {1: planted.WRONG})
    (tmp_path / "test_gemm.py").write_text(GEMM_TEST)
    (tmp_path / "flopwatch.toml").write_text(
        f'suite = "test_gemm.py -k gemm"\ntriton_repo = "triton"\nbuild_command = "{planted.BUILD_COMMAND}"\n'
    )
    return Project(), commits


def test_bisect_finds_the_commit_that_breaks_a_test_and_a_night_stores_it(cpu, planted_project):
    project, commits = planted_project
    done = bisect_tritons(cpu, project, project.selection(), commits[0], commits[-1], ForVerdict())
    assert done.first_bad == [commits[1]]
    assert Night(project).whole(cpu) == 1
    (record,) = Store(project.store.path).records()
    assert (record.suite, [result.status for result in record.results]) == ("test_gemm.py -k gemm", ["wrong"])


@pytest.mark.parametrize(
    ("conftest", "arguments", "message"),
    [
        ("\n1 / 0", "", "conftest.py:2: ZeroDivisionError"),
        ("", " --no-such-option", "unrecognized arguments: --no-such-option"),
        ("", "::test_absent", "not found"),
        ("", "", "No test in test_it.py launches a Triton kernel"),
    ],
)
def test_tests_without_a_case_say_why(cpu, installed, tmp_path, conftest, arguments, message):
    (tmp_path / "conftest.py").write_text(conftest)
    (tmp_path / "test_it.py").write_text("def test_it():\n    assert True")
    with pytest.raises(UserError, match=message):
        cpu.cases(Project(Settings(), suite=f"{tmp_path}/test_it.py{arguments}").selection(), installed)
