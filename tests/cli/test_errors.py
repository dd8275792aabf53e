"""An error names its line, `--verbose` gives its traceback, and a long step shows how far it has got."""

import logging
import re
import shutil
import threading
from pathlib import Path

import pytest
from rich.console import Console

from flopwatch.build.builder import Builder
from flopwatch.build.builds import Order
from flopwatch.check.without_gpu import EMULATOR_FOR_BUILDS
from flopwatch.cli import progress
from flopwatch.core.errors import log
from flopwatch.core.settings import Config
from flopwatch.core.workers import report_progress
from flopwatch.core.workers.reports import listening
from flopwatch.suites.selection import Selection
from flopwatch.targets import TARGETS

SPECIMENS = Path(__file__).parents[1] / "specimens"
SUITE = SPECIMENS / "erring.py"
STATUSES = {
    **dict.fromkeys(["inputs", "library", "path", "nested", "segfault", "parameters", "reference"], "failed"),
    **dict.fromkeys(["asserts", "denies"], "wrong"),
    **dict.fromkeys(["unsupported", "unrecordable"], "unsupported"),
}


def marked(name, folder=SPECIMENS):
    """The places that end in the comment, innermost first."""
    return [
        f"{file}:{number}"
        for file in ("erring_library/ops.py", "erring.py")
        for number, line in enumerate((folder / file).read_text().splitlines(), 1)
        if line.endswith(f"# {name}")
    ]


def places(reason):
    return re.findall(r"[\w/]+\.py:\d+", reason)


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(SPECIMENS / "erring_library", tmp_path / "erring_library")
    shutil.copy(SPECIMENS / "launchers.py", tmp_path)
    return Path(shutil.copy(SUITE, tmp_path))


def test_each_error_and_refusal_names_its_lines(cpu, results_of):
    results = results_of(cpu, SUITE, *STATUSES)
    assert {name: result.status for name, result in results.items()} == STATUSES
    assert {name: places(result.reason) for name, result in results.items()} == {
        name: marked(name) for name in STATUSES
    }
    assert [result.reason for result in results.values() if str(SPECIMENS) in result.reason] == []
    assert "in `return tl.sum(" in results["nested"].reason


def test_the_gpu_worker_names_them_too_and_reports_its_compiles(gpu, results_of):
    heard = []
    with listening("progress", heard.append):
        results = results_of(gpu, SUITE, "reference", "asserts", "baseline")
    assert "compiled axpy, variant 1" in heard
    reasons = {name: result.reason for name, result in results.items()}
    reasons["baseline"] = results["baseline"].baselines[0].reason
    assert {name: places(reason) for name, reason in reasons.items()} == {name: marked(name) for name in reasons}


def test_the_cache_gives_no_stale_line(cpu, results_of, copy):
    for _ in range(2):
        for name, result in results_of(cpu, copy, "library", "asserts", "denies").items():
            assert places(result.reason) == marked(name, copy.parent)
        for file in (copy, copy.parent / "erring_library/ops.py"):
            file.write_text(f"# A new line.\n{file.read_text()}")


def test_verbose_gives_tracebacks_from_the_cache_and_the_emulator_and_stores_none(flopwatch, tmp_path):
    command = ["run", "--suite", SUITE, "-k", "library", "-k", "reference", "--results", tmp_path, "--json", "-j", 1]
    quiet = flopwatch(*command)
    assert quiet.err.count("--verbose") == 1
    verbose = flopwatch("--verbose", *command)
    assert "--verbose" not in verbose.err
    for name in ("refuse", "bad_reference"):
        assert re.search(rf"Traceback \(most recent call last\):\n(  .*\n)*  File .* in {name}\n", verbose.err)
    assert verbose.json == quiet.json
    assert not any("Traceback" in path.read_text() for path in tmp_path.rglob("*.json"))


def test_verbose_gives_the_traceback_of_a_suite_that_a_dask_worker_cannot_import(flopwatch, tmp_path):
    (tmp_path / "mine.py").write_text("import triton\n\ntriton.no_such_name = 1 / 0\n")
    done = flopwatch("build", "--suite", tmp_path / "mine.py", "--verbose", "--dask", "local", "-j", 1)
    assert done.status == 2
    assert done.err.count("Traceback") == 1
    assert "mine.py:3: ZeroDivisionError" in done.err


@pytest.fixture
def build(cpu, installed):
    """Gives a case's artifact, and the signs of life on the way."""
    cases = {case.name: case for case in cpu.cases(Selection(SUITE), installed)}

    def built(name, timeout):
        heard = []
        with listening("progress", heard.append):
            order = Order(SUITE, cases[name], TARGETS["gfx950"], installed, Config())
            return Builder(cpu.executor.pool, timeout, EMULATOR_FOR_BUILDS).build(order).artifact, heard

    return built


def test_a_compiler_that_hangs_is_named_with_its_configuration(build):
    artifact, heard = build("stuck", 8)
    what = "slow, autotune configuration {} of 2"
    assert heard == [f"compiling {what.format(1)}", f"compiled {what.format(1)}", f"compiling {what.format(2)}"]
    assert places(artifact.reason) == marked("stuck")
    assert "the kernel 'slow' with SECONDS=3600, NUMBER=1" in artifact.reason
    assert "It hung" in artifact.reason


def test_a_launcher_that_compiles_for_ever_ends(build):
    artifact, _ = build("endless", 6)
    assert places(artifact.reason)[-1].startswith("erring.py:")
    assert artifact.reason.endswith("compiled slow 100 times, and may never stop.")
    assert artifact.crash is None


def test_a_pipe_gets_a_line_now_and_then_and_a_terminal_the_same(monkeypatch, caplog):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    caplog.set_level(logging.INFO, log.name)
    expected = re.compile(r"Building: 1 of 3 done after \d+:\d\d\. Under way: \[b\]gemm: compiling k\.")
    seen = threading.Event()
    monkeypatch.setattr(caplog.handler, "emit", lambda record: expected.fullmatch(record.getMessage()) and seen.set())
    with progress.progress("Building", 3) as doing:
        with doing("first"):
            pass
        with doing("[b]gemm"):
            report_progress("compiling k")
            assert seen.wait(60)
            terminal = Console(record=True, width=100)
            terminal.print(doing.__self__)
    assert re.fullmatch(r"Building .* 1 of 3 done after .*\n  \[b\]gemm: compiling k\n", terminal.export_text())
