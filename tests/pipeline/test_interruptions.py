"""The faults of a machine."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from flopwatch.pipeline.run import find_last_runs
from flopwatch.store.folder import Store
from flopwatch.suites.selection import Selection
from tests.history.nights import Nights, head, release
from tests.store.samples import CASE, H100

LAUNCHERS = Path(__file__).parents[1] / "specimens/launchers.py"


def test_a_run_killed_with_sigkill_leaves_no_part_of_a_record_and_resumes(flopwatch, stand_in, tmp_path):
    log = tmp_path / "launches"
    arguments = [
        "run",
        "--suite",
        LAUNCHERS,
        "-k",
        "plain",
        "-k",
        "views",
        "-k",
        "device_desc",
        "--results",
        tmp_path,
        "--json",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "flopwatch", *arguments], env=os.environ | stand_in | {"STAND_IN_LOG": str(log)}
    ) as run:
        # The second case has a kernel of its own, so by then the first is done.
        while (
            run.poll() is None
            and len({line.split(",")[0] for line in log.read_text().splitlines()[:-1]} if log.exists() else ()) < 2
        ):
            time.sleep(0.01)
        run.kill()
    assert not list(Store(tmp_path).records())
    done = flopwatch(*arguments, env=stand_in)
    assert "plain was timed before this run was interrupted" in done.err
    assert [row["status"] for row in done.json] == ["ok"] * 3
    assert len(list(Store(tmp_path).records())) == 1


def test_a_full_disk_stops_the_run_and_records_no_failed_case(tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (tmp_path / "suite.py").write_text(f"{LAUNCHERS.read_text()}\n# {tmp_path}")
    command = [sys.executable, "-B", "-m", "flopwatch", "run", "--suite", "suite.py", "-k", "plain"]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=fill_disk, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "The disk is full" in done.stderr
    assert not list(Store(tmp_path / "results").records())


def test_timings_that_were_stored_are_not_stored_again_whatever_happens_next(gpu, installed, tmp_path, monkeypatch):
    builds, store = gpu.build(Selection(LAUNCHERS, ("plain",), exact=True), [installed]), Store(tmp_path)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("flopwatch.core.cache.forget", Mock(side_effect=KeyboardInterrupt))
        gpu.record(builds, store)
    (second,) = gpu.record(builds, store).results
    assert second.vs_last_run.record == next(store.records()).id


def test_a_run_shows_its_results_though_the_asv_view_cannot_be_written(flopwatch, tmp_path):
    (tmp_path / ".asv-state").write_text("in the way")
    done = flopwatch("run", "--suite", LAUNCHERS, "-k", "plain", "--results", tmp_path, "--json")
    assert (done.status, done.json[0]["status"], "Cannot update the asv view" in done.err) == (0, "ok", True)


def test_the_replay_is_of_the_followed_line_and_not_of_what_ran_beside_it(tmp_path):
    nights = Nights(tmp_path)
    nights.run((head(1, role="head"), {}), (release("3.10.0", role="beside"), {}))
    nights.run((release("3.10.1"), {}))
    tonight = SimpleNamespace(series=(CASE, "sm90", "base"), triton=head(2), artifact=SimpleNamespace(problem=True))
    (last,) = find_last_runs(nights.store, H100, [tonight])
    assert last.result.triton == head(1).name
