"""The faults of a machine."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from flopwatch.store.folder import Store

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
