"""Dask, the doctor, and the faults of a machine."""

import json
import os
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import msgspec
import pytest

from flopwatch.build.bundle import read_bundle
from flopwatch.cluster import Cluster
from flopwatch.doctor import examine
from flopwatch.errors import UserError
from flopwatch.gpu.presence import HIP_LIBRARY
from flopwatch.measure.goal import History
from flopwatch.pipeline import Selection
from flopwatch.pipeline.builds import save_bundle
from flopwatch.pipeline.pipeline import no_progress
from flopwatch.project import Project
from flopwatch.settings import Settings
from flopwatch.store.folder import Store

LAUNCHERS = Path(__file__).parents[1] / "suites/launchers.py"


def without_times(result):
    return msgspec.structs.replace(
        result, timing=bool(result.timing), baselines=len(result.baselines), gpu_seconds=None
    )


def test_dask_gives_the_same_record_even_when_a_worker_is_killed(gpu, installed, monkeypatch):
    monkeypatch.setenv("STAND_IN_ADDRESS", f"{os.getpid()}")
    selection = Selection(LAUNCHERS, ("plain", "autotune"), ("gfx950", "gfx942"))
    alone = gpu.evaluate(gpu.build(selection, [installed]), History()).record
    with Cluster("local", Project(Settings()), 2, 60, 60, no_progress) as cluster:
        builds = cluster.build(selection, [installed])
        victim = cluster._gpus[0][0]
        pid = cluster.client.run(os.getpid, workers=[victim])[victim]
        with subprocess.Popen(["sh", "-c", f"sleep 2; kill -9 {pid}"]):
            spread = cluster.evaluate(builds, History()).record
        assert victim not in cluster.client.nthreads()
    assert (spread.machine, spread.tritons) == (alone.machine, alone.tritons)
    assert list(map(without_times, spread.results)) == list(map(without_times, alone.results))
    assert [result.checked for result in spread.results] == ["gpu", "gpu", "emulator", "emulator"]
    assert spread.results[0].seconds == pytest.approx(alone.results[0].seconds, rel=0.01)


def test_the_doctor_names_each_fault_with_a_remedy(stand_in, tmp_path, monkeypatch):
    (tmp_path / "kfd").symlink_to("closed")
    monkeypatch.setenv(HIP_LIBRARY, stand_in[HIP_LIBRARY])
    monkeypatch.setenv("PYTHONPATH", str(LAUNCHERS.parents[1] / "gpu/sick"))
    monkeypatch.setattr("flopwatch.doctor.DEVICE_PATTERNS", ("kf?",))
    findings = {finding.check: finding for finding in examine(tmp_path)}
    faults = {name for name, finding in findings.items() if finding.status == "fault" and finding.remedy}
    assert faults >= {"permissions", "partition", "other processes", "clocks"}
    assert findings["noise"].status == "ok"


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


def test_a_bundle_from_elsewhere_writes_only_its_own_blobs(cpu, installed, tmp_path):
    path = tmp_path / "bundle.zip"
    save_bundle(path, cpu.build(Selection(LAUNCHERS, ("plain",)), [installed]))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../escaped.py", "raise SystemExit")
        manifest = json.loads(archive.read("manifest.json"))
    assert len(read_bundle(path)) == 1
    assert not list(tmp_path.parent.rglob("escaped.py"))
    for edit, complaint in (({"format": 2}, "newer flopwatch"), ({"entries": [{}]}, "not a whole flopwatch bundle")):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("manifest.json", json.dumps(manifest | edit))
        with pytest.raises(UserError, match=complaint):
            read_bundle(path)
