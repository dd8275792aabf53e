"""Every script is run, in a process that can import neither flopwatch nor the suite."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from figures import planted
from flopwatch.build.builder import Builder
from flopwatch.check.without_gpu import EMULATOR_FOR_BUILDS
from flopwatch.cli.scripts import Finding, ScriptWriter
from flopwatch.compare.verdict import Judgement, Verdict
from flopwatch.core.settings import Config, Settings
from flopwatch.pipeline.executors.executor import Limits
from flopwatch.pipeline.project import Project
from flopwatch.report.scripts.writing import Subject, make_scripts
from flopwatch.suites.finding import built_in_suite
from flopwatch.suites.selection import Selection
from flopwatch.targets import TARGETS
from flopwatch.tritons import Provider

SPECIMENS = Path(__file__).parents[1] / "specimens"
# Runs each script in a fork, so that torch is imported once, and prints its exit status and what it said.
RUNNER = """
import json, os, runpy, sys, tempfile
import torch, triton
sys.modules["flopwatch"] = None
{prelude}
for script in sys.argv[1:]:
    with tempfile.TemporaryFile("w+") as output:
        if not os.fork():
            os.dup2(output.fileno(), 1), os.dup2(output.fileno(), 2)
            runpy.run_path(script, run_name="__main__")
            sys.stdout.flush(), os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        output.seek(0)
        print(json.dumps([status, output.read()]), flush=True)
"""
# Torch has no GPU here, so the stand-in is given tensors on the host. It needs flopwatch's emulator.
ON_STAND_IN = """
del sys.modules["flopwatch"]
from triton.backends.amd.driver import HIPDriver
driver = HIPDriver()
driver.get_current_device = driver.get_current_stream = lambda *_: 0
triton.runtime.driver.set_active(driver)
os.environ["TRITON_INTERPRET"] = "1"
triton.knobs.runtime.__dict__["interpret"] = False
"""


def run_alone(paths, environment, prelude=""):
    folder = Path(paths[0]).parent
    command = [sys.executable, "-c", RUNNER.format(prelude=prelude), *map(str, paths)]
    environment = os.environ | environment | {"TRITON_CACHE_DIR": str(folder / "triton-cache")}
    return list(map(json.loads, subprocess.check_output(command, cwd=folder, env=environment, text=True).splitlines()))


@pytest.fixture
def scripts_of(cpu, installed, tmp_path):
    """The scripts that cases would get if they were wrong, by name."""

    def make(suite, *names, target="gfx950", configs=(), triton=installed, **fields):
        selection = Selection(SPECIMENS / suite, names, (target,), configs, exact=bool(names))
        builds = cpu.build(selection, [triton or installed])
        subjects = [
            Subject(msgspec.structs.replace(result, **fields), build, TARGETS[target], triton, None)
            for build, result in zip(builds, cpu.describe(builds).results, strict=True)
        ]
        return {
            each.result.case: each
            for each in make_scripts(Builder(cpu.executor.pool, 300, EMULATOR_FOR_BUILDS), subjects, tmp_path, "r")
        }

    return make


def test_a_crash_is_named_and_its_script_fails_only_under_the_bad_triton(flopwatch, tmp_path):
    options = ["--suite", SPECIMENS / "crashing.py", "-k", "pass", "--report", tmp_path / "report.md"]
    done = flopwatch("bisect", "--good", "3.5.1", "--bad", "3.6.0", *options, "--json")
    (step,) = done.json["steps"]
    assert (done.status, step["verdict"], step["tuned"]) == (1, "failed", "FORKED=True, num_warps=2, num_stages=3")
    assert step["stage"] in ("ttir", "ttgir")
    assert step["causes"][0].startswith(
        "crashing.py:31: Triton cannot compile the kernel 'pick' with FORKED=True, num_warps=2, num_stages=3, in the "
        "pass TritonAMDGPUCanonicalizePointers of the stage ttgir. CanonicalizePointers.cpp:1433: Assertion `"
    )
    script, report = tmp_path / "report_pass_on_gfx950.py", (tmp_path / "report.md").read_text()
    assert f"{script} reproduces it." in done.err
    assert f"`{script.name}`" in report and "It passes under 3.5.1." in report and script.read_text() in report
    assert "def axpy" not in script.read_text() and "autotune" not in script.read_text()
    (good,), (bad,) = (run_alone([script], Provider().get(v).environment("gfx950")) for v in ("3.5.1", "3.6.0"))
    assert good == [0, "It compiles with Triton 3.5.1\n"]
    assert bad[0] == 1 and "CanonicalizePointers.cpp:1433" in bad[1]


def test_scripts_of_other_failures_fail_alike_without_a_gpu(scripts_of):
    scripts = [
        *scripts_of("crashing.py", "llvm", "front", "shared").values(),
        *scripts_of("crashing.py", "ptxas", target="sm90").values(),
    ]
    words = {"llvm": "Cannot select", "front": "power of 2", "ptxas": "'nonsense'", "shared": "bytes of shared memory"}
    for script, (status, output) in zip(scripts, run_alone([each.path for each in scripts], {}), strict=True):
        assert status != 0 and words.pop(script.result.case) in output
    assert not words


def test_scripts_tell_right_from_wrong_in_the_interpreter(scripts_of):
    scripts = scripts_of("tangled.py") | scripts_of("faulty.py", "unwritten")
    scripts |= scripts_of("launchers.py", "between", "heuristics", "views", "host_descriptors")
    assert {name: each.remark for name, each in scripts.items() if "the same machine code" not in each.remark} == {}
    ran = dict(zip(scripts, run_alone([s.path for s in scripts.values()], {"TRITON_INTERPRET": "1"}), strict=True))
    assert {name for name, (status, _) in ran.items() if status} == {
        "masked and off",
        "flags unwritten",
        "unwritten",
    }, ran
    assert "488 of 1000 elements are wrong. The first are [nan" in ran["unwritten"][1]
    assert "AssertionError" in ran["masked and off"][1]
    assert "# Größe" in scripts["namesakes"].text


def test_a_script_has_the_one_autotune_configuration_and_the_variables(scripts_of):
    plain = Config("plain loads", {"AMDGCN_USE_BUFFER_OPS": 0})
    tuned = "BLOCK=1024, num_warps=4, num_stages=3"
    script = scripts_of("launchers.py", "autotune", configs=(plain,), tuned=tuned)["autotune"]
    assert "the same machine code" in script.remark
    assert "axpy[(1,)](" in script.text and "BLOCK=1024" in script.text and "BLOCK=64" not in script.text
    assert "os.environ['AMDGCN_USE_BUFFER_OPS'] = '0'" in script.text


def test_gluon_with_aggregates_and_layouts_keeps_its_machine_code(scripts_of, cpu, installed):
    cases = cpu.cases(Selection(built_in_suite(), (), ("gfx950",)), installed)
    name = next(case.name for case in cases if "v4_global_prefetch" in case.name)
    script = scripts_of(built_in_suite(), name)[name]
    assert "the same machine code" in script.remark
    assert "class Stream" in script.text and "import flopwatch" not in script.text and "from ." not in script.text


def test_it_says_why_there_is_no_script(scripts_of, tmp_path):
    assert "cannot be recorded" in scripts_of("launchers.py", "native")["native"].remark
    assert "its own Python code" in scripts_of("faulty.py", "raises")["raises"].remark
    assert "Run without --bundle" in scripts_of("launchers.py", "plain", triton=None)["plain"].remark
    assert not list(tmp_path.iterdir())


def test_no_script_is_made_beside_a_device_or_with_variables_that_only_a_bundle_names(cpu, installed, tmp_path):
    (build,) = cpu.build(Selection(SPECIMENS / "launchers.py", ("plain",), ("gfx950",)), [installed])
    foreign = dataclasses.replace(build, config=Config(env={"SET_BY_THE_BUNDLE": 1}))
    finding = Finding(Judgement(Verdict.WRONG, None, cpu.describe([foreign]).sides[0]), None, foreign, ("a", "b"))
    writer = ScriptWriter(Project(Settings()), Limits(1), None, from_bundle=True)
    assert "Give --scripts a folder" in writer.write([finding], Path("/dev/stdout"), None)[0].remark
    (script,) = writer.write([finding], None, tmp_path)
    assert script.path is None and "the same configuration base" in script.remark


def test_a_wrong_commit_gets_a_script_that_passes_under_its_parent(scripts_of, stand_in, tmp_path):
    (tmp_path / "suite.py").write_text(planted.SUITE)
    provider = Provider(str(tmp_path / "triton"), planted.BUILD_COMMAND)
    good, bad = map(provider.get, planted.plant(tmp_path / "triton", 2, {1: planted.WRONG}))
    path = scripts_of(tmp_path / "suite.py", triton=bad)["gemm"].path
    (passed,), (failed,) = (run_alone([path], t.environment("gfx950") | stand_in, ON_STAND_IN) for t in (good, bad))
    assert passed[0] == 0, passed
    assert failed[0] == 1 and "elements are wrong" in failed[1]


def test_a_report_to_a_pipe_names_scripts_in_the_folder_given(flopwatch, tmp_path):
    options = ["--suite", SPECIMENS / "crashing.py", "-k", "front", "--markdown", "/dev/stdout", "--scripts", tmp_path]
    done = flopwatch("compare", "installed", "installed", *options)
    assert done.status == 1 and "`reproduce_front_on_gfx950.py` reproduces it" in done.out
    assert [path.name for path in tmp_path.iterdir()] == ["reproduce_front_on_gfx950.py"]


def test_without_a_reference_a_script_holds_later_runs_to_its_first(scripts_of):
    right, refused, short = (each.path for each in scripts_of("unreferenced.py", "right", "refused", "short").values())
    other = right.with_name("other.py")
    other.write_text(right.read_text().replace("2 * tl.load", "2.04 * tl.load"))
    other.with_suffix(".pt").symlink_to(right.with_suffix(".pt"))
    ran = run_alone([right, right, other, short, refused], {"TRITON_INTERPRET": "1"})
    assert [status for status, _ in ran] == [0, 0, 1, 1, 1]
    assert all("AssertionError" in output for _, output in ran[2:])
