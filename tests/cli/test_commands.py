import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from flopwatch.store.folder import Store

ROOT = Path(__file__).parents[2]
LAUNCHERS, FAULTY = ROOT / "tests/specimens/launchers.py", ROOT / "tests/specimens/faulty.py"
FIELDS = {"case", "target", "triton", "config", "status", "reason", "checked", "code_hash", "signals", "seconds"}
SIGNALS = {"registers", "spills", "shared_bytes", "loop_instructions", "loop_matrix_ops", "loop_spill_ops"}
SLOW_COMPILER = """
import time
from triton.compiler import ASTSource

def make_ir(*args, real=ASTSource.make_ir):
    end = time.process_time() + 6
    while time.process_time() < end:
        pass
    return real(*args)

ASTSource.make_ir = make_ir
"""


def test_help_and_reading_results_import_neither_torch_nor_triton():
    code = """
import sys
import flopwatch.cli
assert not {"numpy", "pandas", "git"} & set(sys.modules)
import flopwatch.pipeline.project, flopwatch.store.folder
assert not {"torch", "triton"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_list_gives_the_built_in_cases_and_their_targets(flopwatch):
    rows = flopwatch("list", "-k", "gfx942/inter", "-k", "portable/v0_naive/fp8", "--json").json
    assert rows[0] == {"case": "gemm/portable/v0_naive/fp8/4096x4096x8192", "targets": ["gfx950", "gfx942", "sm90"]}
    assert {tuple(row["targets"]) for row in rows[1:]} == {("gfx942",)}


def test_a_bundle_runs_where_no_triton_can_be_fetched_or_imported(flopwatch, stand_in, tmp_path):
    bundle = tmp_path / "builds.zip"
    (built,) = flopwatch("build", "--suite", LAUNCHERS, "-k", "plain", "--bundle", bundle, "--json").json
    assert set(built) > FIELDS | {"tflops", "baseline_tflops"}
    assert built["compile_seconds"] > 0
    assert set(built["signals"]) > SIGNALS | {"loop_full_waits"}
    assert (built["status"], built["checked"], built["seconds"]) == ("ok", None, None)
    assert not any(name.endswith(".py") for name in zipfile.ZipFile(bundle).namelist())

    (tmp_path / "triton.py").write_text("raise ImportError('no Triton here')")
    env = {"FLOPWATCH_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path), "PIP_NO_INDEX": "1"}
    # The stand-in finds each binary's text through an artifact in the cache.
    (tmp_path / "cache/blobs/00").mkdir(parents=True)
    (tmp_path / "cache/blobs/00/manifest").write_bytes(zipfile.ZipFile(bundle).read("manifest.json"))
    done = flopwatch("run", "--suite", LAUNCHERS, "--bundle", bundle, "--json", cwd=tmp_path, env=stand_in | env)
    assert [(row["checked"], row["code_hash"]) for row in done.json] == [("gpu", built["code_hash"])]
    (record,) = Store(tmp_path / "results").records()
    assert record.machine.name == "test-MI355X-stand-in"
    assert record.results[0].seconds == done.json[0]["seconds"] > 0


def test_old_config_is_held_against_each_new_one_and_a_slow_compiler_is_mentioned(flopwatch, tmp_path):
    # The plugin burns CPU time inside the compiler, and leaves the code as it is.
    (tmp_path / "slow.py").write_text(SLOW_COMPILER)
    (tmp_path / "flopwatch.toml").write_text('[configs.slow]\nplugins = ["slow.py"]\nenv = { TRITON_OTHER_WORKER = 1 }')
    options = [
        "--suite",
        LAUNCHERS,
        "-k",
        "plain",
        "--old-config",
        "base",
        "--config",
        "no-buffer-ops",
        "--config",
        "slow",
    ]
    rows = flopwatch("compare", "installed", "installed", *options, "--json", cwd=tmp_path).json
    assert [(row["config"], row["verdict"]) for row in rows] == [("no-buffer-ops", "changed"), ("slow", "identical")]
    assert [any("Compile time went from" in note for note in row["notes"]) for row in rows] == [False, True]
    assert "Compile time went from" in flopwatch("compare", "installed", "installed", *options, cwd=tmp_path).out


def test_a_failing_case_gives_status_1_and_all_are_stored_and_shown_as_text(flopwatch, tmp_path):
    done = flopwatch("run", "--suite", FAULTY, "-k", "raises", "-k", "sound", "--results", tmp_path)
    assert done.status == 1
    assert "no such [bold]shape[/bold]" in done.out
    assert "Nothing was timed for gfx950" in done.err
    assert [result.status for record in Store(tmp_path).records() for result in record.results] == ["failed", "ok"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--target", "gfx90a"], "Use one of: gfx950, gfx942, sm90"),
        (["--suite", "nowhere.py"], "does not exist"),
        (["--shard", "0/2"], "such as 1/4"),
        (["--config", "no-bufer-ops"], "Did you mean 'no-buffer-ops'"),
        (["--timeout", "nan"], "--timeout takes a number of seconds"),
        (["--block-seconds", "0.2"], "--block-seconds takes from 1 to 3,600 seconds, not 0.2"),
        (["--results", LAUNCHERS], "is a file"),
        (["--bundle", LAUNCHERS], "is not a whole flopwatch bundle"),
        (["--triton", "./nowhere"], "There is no Triton in"),
        (["--suite", LAUNCHERS, "-k", "plian"], "Did you mean 'plain'"),
    ],
)
def test_bad_input_gives_status_2_and_a_remedy(flopwatch, arguments, complaint):
    done = flopwatch("run", *arguments, "--json")
    assert (done.status, done.out) == (2, "")
    assert complaint in done.err


def test_installed_from_a_wheel_it_runs_the_built_in_suite_and_a_users_file(flopwatch, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True).split(
        "\n"
    ):
        if (ROOT / name).is_file() and not name.startswith(("results/", "tests/")):
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).write_bytes((ROOT / name).read_bytes())
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source], check=True)
    env = {"PYTHONPATH": str(site)}
    where = "from flopwatch.suites.finding import built_in_suite; print(built_in_suite())"
    assert subprocess.check_output([sys.executable, "-c", where], env=env, cwd=tmp_path, text=True).startswith(
        str(site)
    )
    assert (site / "flopwatch/dashboard/__init__.py").exists()
    for selection in (["-k", "v0_naive/fp8"], ["--suite", LAUNCHERS, "-k", "plain"]):
        rows = flopwatch("run", *selection, "--json", cwd=tmp_path, env=env).json
        assert [(row["status"], row["checked"]) for row in rows] == [("ok", "emulator")]


def test_a_script_is_listed_under_the_projects_triton_where_none_is_installed(flopwatch, tmp_path):
    (tmp_path / "hiding").mkdir()
    (tmp_path / "hiding/triton.py").write_text("raise ImportError('no Triton here')")
    (tmp_path / "flopwatch.toml").write_text('triton = "3.8.0"')
    options = "--suite", ROOT / "examples/bench_softmax.py", "-k", "1024", "--json"
    done = flopwatch("list", *options, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "hiding")})
    assert [row["case"] for row in done.json] == ["softmax/triton/columns=1024"]
