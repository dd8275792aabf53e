"""Benchmark scripts that were not written for flopwatch."""

import shutil
from pathlib import Path

import pytest

from figures import planted
from flopwatch.compare.gate.gate import gate
from flopwatch.core.errors import UserError
from flopwatch.core.settings import Settings
from flopwatch.measure.goal import ForRecord, ForVerdict
from flopwatch.pipeline.project import Project
from flopwatch.suites.finding import SuiteKind, joined_suite, kind_of_suite, split_suite
from flopwatch.tritons import Provider
from tests.tritons.fakes import git

THEIRS = Path(__file__).parents[1] / "specimens/theirs"


def selection(suite, *patterns):
    return Project(Settings(), suite=f"{THEIRS}/{suite}").selection(patterns)


def results(pipeline, triton, suite, *patterns):
    run = pipeline.evaluate(pipeline.build(selection(suite, *patterns), [triton]), ForRecord())
    return {result.case: result for result in run.results}


def test_a_report_gives_the_names_the_work_and_the_baselines(cpu, installed, tmp_path):
    cases = cpu.cases(selection(f"bench_report.py --sizes 64 300 --out {tmp_path}/times.txt"), installed)
    assert [(case.name, case.bytes_moved, case.flops, case.baselines) for case in cases] == [
        ("scale/ours/n=64", 8 * 64, None, ("torch",)),
        ("scale/ours/n=300", 8 * 300, None, ("torch",)),
    ]
    # It was told times that nobody measured.
    assert list(tmp_path.iterdir()) == []


def test_without_a_report_the_loops_give_the_names_and_an_assertion_is_laid_to_its_own_call(cpu, installed):
    found = results(cpu, installed, "bench_loops.py --expect-too-much")
    assert {name: (result.status, result.checked) for name, result in found.items()} == {
        "bench_loops/ours/rows=2": ("ok", "emulator"),
        "bench_loops/y.backward/rows=2": ("ok", "emulator"),
        "bench_loops/ours/rows=3": ("ok", "emulator"),
        "bench_loops/y.backward/rows=3": ("wrong", "emulator"),
    }
    assert "bench_loops.py:13: An assertion fails" in found["bench_loops/y.backward/rows=3"].reason


def test_a_call_and_its_baseline_are_timed(gpu, installed):
    (result,) = results(gpu, installed, "bench_report.py", "n=256").values()
    assert (result.status, result.checked, result.native) == ("ok", "gpu", False), result.reason
    assert result.coverage.endswith("the script's own assertions; held against a real call")
    assert result.seconds > 0
    assert [(each.name, each.reason, each.timing is not None) for each in result.baselines] == [("torch", None, True)]


def test_a_script_that_needs_its_earlier_calls_gets_them(gpu, installed):
    (result,) = results(gpu, installed, "bench_loops.py", "ours/rows=3").values()
    assert result.coverage.endswith("held against a real call"), result.reason


def test_an_input_that_is_left_empty_is_no_fault_of_the_kernel(cpu, installed, tmp_path):
    shutil.copy(THEIRS / "ops.py", tmp_path)
    (tmp_path / "bench.py").write_text(
        "import ops, torch, triton\nx = torch.empty(8, device='cuda')\ntriton.testing.do_bench(lambda: ops.scale(x))"
    )
    builds = cpu.build(Project(Settings(), suite=tmp_path / "bench.py").selection(), [installed])
    assert [(each.status, each.checked) for each in cpu.evaluate(builds, ForRecord()).results] == [("ok", "emulator")]


def test_it_runs_under_an_old_triton(cpu):
    (result,) = results(cpu, Provider().get("3.4.0"), "bench_report.py", "n=256").values()
    assert (result.status, result.checked, result.reason.count("Not checked")) == ("ok", "emulator", 0)


@pytest.mark.parametrize("pipeline", ["cpu", "gpu"])
def test_the_gate_holds_a_calls_outputs_against_the_bases(pipeline, request, tmp_path, monkeypatch):
    shutil.copy(THEIRS / "ops.py", tmp_path)
    (tmp_path / "bench.py").write_text((THEIRS / "bench_loops.py").read_text().partition("    assert")[0])
    git(tmp_path, "init", "-q", "-b", "main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "base")
    ops = (THEIRS / "ops.py").read_text().replace("value * value +", "value * value * 1.05 +")
    (tmp_path / "ops.py").write_text(
        ops.replace("128),)](x, out, factor", "64),)](x, out, factor").replace("=128)", "=64)")
    )
    monkeypatch.chdir(tmp_path)
    project = Project(suite="bench.py")
    done = gate(request.getfixturevalue(pipeline), project, project.selection(["rows=2"]), "main", ForVerdict())
    found = {each.result.case: each for each in done.judgements}
    assert found["bench/ours/rows=2"].outputs_differ
    assert "outputs agree with the old side's" in found["bench/y.backward/rows=2"].notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if __name__ == '__main__':\n    print(1)", "It times nothing with do_bench"),
        ("from triton.testing import do_bench\ndo_bench(lambda: 1)", "None of the 1 calls that it times launches"),
        ("import triton\n1 / 0\ntriton.testing.do_bench", "bench.py:2: ZeroDivisionError"),
        ("import absent\ndo_bench", "No module named 'absent'\nInstall the package that has this module"),
    ],
)
def test_a_script_without_a_case_says_why(cpu, installed, tmp_path, text, message):
    (tmp_path / "bench.py").write_text(text)
    with pytest.raises(UserError, match=message):
        cpu.cases(Project(Settings(), suite=tmp_path / "bench.py").selection(), installed)


@pytest.mark.parametrize("arguments", [(), ("--size", "128"), ("::test_a", "-m", "not slow"), ("it's", "a b")])
def test_a_path_with_spaces_is_told_from_its_arguments(tmp_path, arguments):
    (path := tmp_path / "my bench.py").touch()
    assert split_suite(joined_suite(str(path), arguments)) == (path, arguments)


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("test_it.py", "from flopwatch import Case\nCASES = []\ndef test_a(): ...", SuiteKind.CASES),
        ("suite.py", "from flopwatch import Case\nCASES = []\nif __name__ == '__main__': do_bench(f)", SuiteKind.CASES),
        ("suite.py", "from other import CASES", SuiteKind.CASES),
        ("test_it.py", "CASES = [(1, 2)]\ndef test_a(): ...", SuiteKind.TESTS),
        ("bench.py", "CASES = [(1, 2)]\ndef test_a(): ...\ndo_bench(f)", SuiteKind.SCRIPT),
    ],
)
def test_a_file_with_our_cases_is_neither_a_script_nor_tests(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text)
    assert kind_of_suite(tmp_path / name) is kind


def test_a_script_in_a_package_may_import_relatively_and_long_names_keep_their_ends(cpu, installed, tmp_path):
    (package := tmp_path / "library").mkdir()
    shutil.copy(THEIRS / "ops.py", package)
    (package / "__init__.py").touch()
    (package / "bench.py").write_text(
        "import torch, triton\n"
        "from .ops import scale\n"
        "for options in [{f'option_{number}': number for number in range(30)}]:\n"
        "    for n in (1, 2):\n"
        "        triton.testing.do_bench(lambda: scale(torch.ones(n, device='cuda')))\n"
    )
    cases = cpu.cases(Project(Settings(), suite=package / "bench.py").selection(), installed)
    assert [(case.name[:22], case.name[-16:]) for case in cases] == [
        ("bench/scale/option_0=0", f"option_29=29,n={n}") for n in (1, 2)
    ]


def test_a_triton_that_breaks_a_script_fails_its_cases_and_not_the_command(cpu, installed, tmp_path):
    planted.plant(tmp_path / "triton", 1, {})
    breaking = Provider().get(str(tmp_path / "triton/python"))
    shutil.copy(THEIRS / "ops.py", tmp_path)
    (tmp_path / "bench.py").write_text(
        "import ops, torch, triton\n"
        "if hasattr(triton, '_run'):\n"
        "    raise ValueError('not under this one')\n"
        "triton.testing.do_bench(lambda: ops.scale(torch.ones(8, device='cuda')))\n"
    )
    chosen = Project(Settings(), suite=tmp_path / "bench.py").selection()
    (build,) = cpu.build(chosen, [breaking], rivals=[installed])
    assert (build.case.name, build.artifact.status) == ("bench/ops.scale", "failed")
    assert "not under this one" in build.artifact.reason
    with pytest.raises(UserError, match=r"not under this one\nThat was under Triton 3\."):
        cpu.build(chosen, [breaking])
