"""The base side takes all that lies in the repository from the base, however it is reached.

Launchers here multiply by a number and have no kernel, so that nothing is compiled. The base's number is right.
"""

import shlex
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from flopwatch.compare.gate.gate import gate
from flopwatch.compare.verdict import exit_status
from flopwatch.core.errors import UserError
from flopwatch.measure.goal import ForVerdict
from flopwatch.pipeline.project import Project
from flopwatch.report.gate import gate_markdown, remedies
from tests.tritons.fakes import git

HEADER = """
import importlib.util, os, runpy, subprocess, sys, numpy, torch
from importlib import import_module
from pathlib import Path
from flopwatch import Case, lazy

ROOT = "<root>"

def case(name, factor):
    return Case(name, lambda device: torch.ones(8, device=device), lambda x: x * factor(), lambda x: x * 2)

def imported(name, folder=None):
    sys.path += [folder] * bool(folder)
    return import_module(name).N

def by_path(path):
    spec = importlib.util.spec_from_file_location("by_path", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.N
"""


def suite_of(ways):
    return HEADER + "CASES = [\n" + "".join(f"    case({k!r}, lambda: {v}),\n" for k, v in ways.items()) + "]\n"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text.replace("<root>", str(root)))


def commit(root, files):
    write(root, files)
    git(root, "init", "-q", "-b", "main")
    git(root, "add", ".")
    git(root, "commit", "-qm", "base")


def run_gate(pipeline, suite="bench/suite.py", configs=(), **options):
    project = Project(suite=suite)
    return gate(pipeline, project, project.selection(configs=configs), "main", ForVerdict(), **options)


def outcomes(done):
    return {each.result.case: (each.old and each.old.result.status, each.verdict.value) for each in done.judgements}


@pytest.fixture
def root(tmp_path, monkeypatch):
    (root := tmp_path / "my project").mkdir()
    monkeypatch.chdir(root)
    return root


def test_every_way_into_the_repository_leads_to_the_base(cpu, root, tmp_path):
    ways = {
        "sys.path": "imported('pkg.n', ROOT + '/src')",
        "relative sys.path": "imported('pkg.n', str(Path(__file__).parents[1] / 'src'))",
        "namespace package": "imported('space.inner.n', ROOT + '/src')",
        "link from outside": "imported('pkg.n', ROOT + '/../link')",
        "ignored link": "imported('linked', ROOT + '/build')",
        "ignored module": "imported('pkg.generated', ROOT + '/src')",
        "environment": "imported('installed', ROOT + '/env/lib/site-packages')",
        "submodule": "imported('n', ROOT + '/vendor')",
        "by path": "by_path(ROOT + '/src/pkg/n.py')",
        "runpy": "runpy.run_path(ROOT + '/src/pkg/n.py')['N']",
        "open": "int(open(ROOT + '/n.txt').read())",
        "pathlib": "int(Path(ROOT, 'n.txt').read_text())",
        "numpy": "int(numpy.loadtxt(ROOT + '/n.txt'))",
        "beside it": "int((Path(__file__).parents[2] / 'one.txt').read_text()) * by_path(ROOT + '/src/pkg/n.py')",
        "new file": "2 + os.path.exists(ROOT + '/added.txt')",
        "new module": "2 + bool(sys.path.append(ROOT + '/src') or importlib.util.find_spec('pkg.added'))",
        "listing": "len(list(Path(ROOT).glob('*.txt'))) + 1",
    }
    (tmp_path / "vendor").mkdir()
    commit(tmp_path / "vendor", {"n.py": "N = 2"})
    git(root, "init", "-q", "-b", "main")
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "vendor"))
    numbers = {"src/pkg/n.py": "N = 2", "src/space/inner/n.py": "N = 2", "n.txt": "2"}
    commit(root, numbers | {"bench/suite.py": suite_of(ways), "src/pkg/__init__.py": "", ".gitignore": "build\ngen*"})
    write(root, {"src/pkg/generated.py": "from .n import N", "build/x": "", "../one.txt": "1", "env/pyvenv.cfg": ""})
    write(root, {"env/lib/site-packages/installed.py": "import sys; sys.path += ['<root>/src']; from pkg.n import N"})
    (root / "build/linked.py").symlink_to(root / "src/pkg/n.py")
    (tmp_path / "link").symlink_to(root / "src")
    # The second run finds the first one's builds in the cache.
    assert outcomes(run_gate(cpu)) == dict.fromkeys(ways, ("ok", "identical"))
    write(root, {name: text.replace("2", "3") for name, text in numbers.items()})
    write(root, {"vendor/n.py": "N = 3", "added.txt": "", "src/pkg/added.py": ""})
    assert outcomes(run_gate(cpu)) == dict.fromkeys(ways, ("ok", "wrong"))


@pytest.mark.parametrize("suite", ["../suite.py", "../elsewhere/suite.py", "ignored/suite.py"])
def test_a_suite_that_is_not_in_git_imports_each_sides_own_code(cpu, root, suite):
    commit(root, {"src/n.py": "N = 2", ".gitignore": "ignored"})
    write(root, {suite: suite_of({"mine": "imported('n', ROOT + '/src')"}), "src/n.py": "N = 3"})
    assert outcomes(run_gate(cpu, suite)) == {"mine": ("ok", "wrong")}


def test_a_plugin_and_what_it_imports_come_from_the_base(cpu, root):
    files = {
        "flopwatch.toml": '[configs.mine]\nplugins = ["plugin.py"]',
        "plugin.py": "import sys; sys.path += ['<root>/src']; import n; sys.factor = n.N",
        "bench/suite.py": suite_of({"mine": "getattr(sys, 'factor', 2)"}),
    }
    commit(root, files | {"src/n.py": "N = 2"})
    write(root, {"src/n.py": "N = 3"})
    assert outcomes(run_gate(cpu, configs=["mine"])) == {"mine": ("ok", "wrong")}


def test_a_suite_that_the_settings_moved_is_held_against_the_old_one(cpu, root):
    commit(root, {"flopwatch.toml": 'suite = "old.py"', "old.py": suite_of({"mine": "2", "dropped": "2"})})
    write(root, {"flopwatch.toml": 'suite = "new.py"', "new.py": suite_of({"mine": "2"})})
    assert outcomes(run_gate(cpu, None)) == {"mine": ("ok", "identical"), "dropped": ("ok", "missing")}


def test_in_the_one_gpu_process_each_side_has_its_own_reference_and_native_launcher(gpu, root):
    suite = HEADER + (
        "sys.path.insert(0, str(Path(__file__).parents[1] / 'src'))\nfrom pkg import n\n"
        "ones = lambda device: torch.ones(8, device=device)\n"
        "CASES = [Case('both', ones, lambda x: x * n.N, lambda x: x * imported('pkg.n')),\n"
        "    Case('native', ones, lambda x: x * len(x.new_empty(0).resize_(1)) * imported('pkg.n'), lambda x: x * 2)]"
    )
    commit(root, {"bench/suite.py": suite, "src/pkg/__init__.py": "", "src/pkg/n.py": "N = 2"})
    write(root, {"src/pkg/n.py": "N = 3"})
    both, native = run_gate(gpu).judgements
    assert [(side.result.status, side.result.checked) for side in (both.old, both.new)] == [("ok", "gpu")] * 2
    assert "The case's inputs, reference, tolerance or check changed." in both.causes
    assert (native.old.result.status, native.verdict) == ("ok", "wrong")


@pytest.mark.parametrize(
    "way",
    ["int(__import__('io').FileIO(ROOT + '/n.txt').read())", "int(subprocess.check_output(['cat', ROOT + '/n.txt']))"],
)
def test_a_read_that_cannot_be_redirected_is_refused(cpu, root, way):
    commit(root, {"bench/suite.py": suite_of({"mine": way}), "n.txt": "2"})
    write(root, {"n.txt": "3"})
    with pytest.raises(UserError, match=r"The base would read .*my project/n\.txt from the working tree"):
        run_gate(cpu)


def test_a_change_to_a_package_whose_installed_copy_is_imported_does_not_pass(cpu, root, tmp_path):
    ways = {"copy": "imported('pkg.n', ROOT + '/../site-packages')", "other": "2"}
    commit(root, {"bench/suite.py": suite_of(ways), "src/pkg/__init__.py": "", "src/pkg/n.py": "N = 2"})
    shutil.copytree(root / "src", tmp_path / "site-packages")
    assert exit_status(run_gate(cpu).judgements) == 0
    write(root, {"src/pkg/n.py": "N = 3"})
    done = run_gate(cpu)
    assert outcomes(done) == {"copy": ("ok", "inconclusive"), "other": ("ok", "identical")}
    assert "the change to src/pkg/n.py was not tried" in done.judgements[0].notes[0]


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        ({"bench/suite.py": "CASES = ["}, "SyntaxError"),
        ({"bench/suite.py": "from triton import no_such_thing\n" + suite_of({"mine": "2"})}, "no_such_thing"),
        ({"bench/n.py": "import no_such_thing"}, "no_such_thing"),
        ({"flopwatch.toml": "floor = "}, "Cannot read flopwatch.toml"),
    ],
)
def test_a_base_that_cannot_be_imported_is_inconclusive(cpu, root, broken, reason):
    sound = {"bench/suite.py": suite_of({"mine": "imported('n')"}), "bench/n.py": "N = 2", "flopwatch.toml": ""}
    commit(root, sound | broken)
    write(root, sound)
    done = run_gate(cpu)
    assert exit_status(done.judgements) == 3
    assert reason in done.judgements[0].notes[0]
    ((command,),) = remedies(done).values()
    assert git(root, "rev-parse", "main")[:12] in command
    assert command in gate_markdown(done)


def test_the_commands_that_the_gate_prints_let_it_pass_for_that_base_alone(flopwatch, cpu, root):
    commit(root, {"bench/suite.py": "CASES = ["})
    write(root, {"bench/suite.py": suite_of({"mine": "2"})})
    options = ["--suite", "bench/suite.py", "--results", "our results", "--markdown", "../gate.md", "-j", 1]
    done = flopwatch("gate", "--base", "main", *options, cwd=root)
    assert done.status == 3
    assert "The flopwatch gate is inconclusive" in (root / "../gate.md").read_text()
    (command,) = (line for line in done.err.splitlines() if "flopwatch triage" in line)
    assert flopwatch(*shlex.split(command)[1:], cwd=root).status == 0

    def status():
        project = Project(suite="bench/suite.py", results="our results")
        return exit_status(gate(cpu, project, project.selection(), "main", ForVerdict()).judgements)

    assert status() == 0
    git(root, "commit", "-qm", "another base", "--allow-empty")
    assert status() == 3


def test_real_editable_installs_pythonpath_and_the_working_folder(root):
    """setuptools installs a src/ layout as a .pth path, and a renamed folder as a finder."""
    ways = {name: f"imported('{name}.n')" for name in ("by_pth", "by_finder", "by_variable")}
    ways["working folder"] = "int(open('n.txt').read())"
    numbers = dict.fromkeys(["src/by_pth/n.py", "other/code/n.py", "lib/by_variable/n.py"], "N = 2") | {"n.txt": "2"}
    setups = {
        "setup.py": "from setuptools import setup; setup(name='a', packages=['by_pth'], package_dir={'': 'src'})",
        "other/setup.py": "from setuptools import setup\n"
        "setup(name='b', packages=['by_finder'], package_dir={'by_finder': 'code'})",
    }
    packages = {str(Path(name).with_name("__init__.py")): "" for name in numbers if name.endswith(".py")}
    commit(root, numbers | setups | packages | {"bench/suite.py": suite_of(ways), ".gitignore": ".venv\n*.egg-info"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (installed,), python = root.glob(".venv/lib/*/site-packages"), root / ".venv/bin/python"
    (installed / "ours.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--use-pep517"]
    subprocess.run([python, "-m", "pip", "install", "-q", *offline, "-e", ".", "-e", "other"], check=True)
    assert list(installed.glob("__editable___b_*finder.py"))

    write(root, {name: text.replace("2", "3") for name, text in numbers.items()})
    command = ["env", f"PYTHONPATH={root}/lib", python, "-m", "flopwatch", "gate", "--base=main", "-j1"]
    done = subprocess.run([*command, "--suite=bench/suite.py"], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stdout.count("The old side builds") == 4
    assert done.stdout.splitlines()[-1].startswith("4 wrong; ")
