import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from flopwatch.build.cache import save_artifact
from flopwatch.measure.gpu.presence import HIP_LIBRARY
from flopwatch.suites.selection import Selection

SUITE = Path(__file__).parents[2] / "specimens/launchers.py"
REAL_HIP = Path(sys.prefix, "tools/lib/libamdhip64.so")

BOTH_WAYS = """
import sys, torch
from flopwatch.build.replay import Replay
from flopwatch.measure.gpu.device import Gpu
from flopwatch.build.cache import load_artifact
from flopwatch.suites.tensors import seeded_inputs
from flopwatch.build.recorder.posing import Relocate
import launchers

launchers.use_stand_in()
gpu = Gpu()
for name, artifact in zip(sys.argv[1::2], sys.argv[2::2]):
    case = next(case for case in launchers.CASES if case.name == name)
    inputs = seeded_inputs(case.inputs, gpu.device)
    with Relocate("cpu"):
        theirs = case.launch(*inputs)
    (ours,) = Replay(load_artifact(artifact).problem.recipe, gpu.load, gpu.device)(inputs)
    assert torch.equal(ours, theirs)
    print(*(tensor.data_ptr().to_bytes(8, "little").hex() for tensor in (theirs, ours)))
"""


def python(code, *arguments, env):
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, env=os.environ | env, cwd=SUITE.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_hip_gets_the_same_launch_from_a_replay_as_from_tritons_own_launcher(cpu, installed, stand_in, tmp_path):
    builds = cpu.build(Selection(SUITE, ("plain", "heuristics", "descriptors"), ("gfx950",)), [installed])
    log = tmp_path / "launches"
    arguments = [word for build in builds for word in (build.case.name, save_artifact(build.artifact))]
    env = stand_in | {"STAND_IN_LOG": str(log), "TRITON_CACHE_DIR": str(tmp_path)}
    outputs = python(BOTH_WAYS, *arguments, env=env).splitlines()
    launches = log.read_text().splitlines()
    assert len(launches) == 2 * len(builds) == 8
    for theirs, ours, addresses in zip(launches[::2], launches[1::2], outputs, strict=True):
        assert json.loads(theirs.replace(*addresses.split())) == json.loads(ours)


def test_a_library_without_a_device_says_so_and_the_emulator_checks_instead(flopwatch, stand_in, tmp_path):
    env = stand_in | {"STAND_IN_NO_DEVICE": "1"}
    done = flopwatch("run", "--suite", SUITE, "-k", "plain", "--results", tmp_path, "--json", env=env)
    assert "no ROCm-capable device is detected" in done.err
    assert [(row["status"], row["checked"], row["seconds"]) for row in done.json] == [("ok", "emulator", None)]


@pytest.mark.skipif(not REAL_HIP.exists() or Path("/dev/kfd").exists(), reason="needs AMD's runtime and no AMD GPU")
def test_amds_real_runtime_has_every_symbol_and_reports_no_device():
    code = """
from flopwatch.measure.gpu.device import Gpu
from flopwatch.measure.gpu.presence import NoGpu
try:
    Gpu()
except NoGpu as error:
    print(error)
"""
    # Binding a missing symbol would fail before hipInit.
    said = python(code, env={HIP_LIBRARY: str(REAL_HIP), "LD_LIBRARY_PATH": str(REAL_HIP.parent)})
    assert "hipInit failed: no ROCm-capable device is detected (error 100)" in said


@pytest.mark.parametrize(
    ("name", "attribute", "in_sysfs", "expected"),
    [
        ("", "74a1", None, "AMD Instinct MI300X"),
        ("AMD Radeon Graphics", "0", "0x75b0\n", "AMD Instinct MI350X VF"),
        ("AMD Instinct MI300X OAM", "74a1", None, "AMD Instinct MI300X OAM"),
    ],
)
def test_a_card_without_a_name_is_named_by_its_pci_id(stand_in, tmp_path, name, attribute, in_sysfs, expected):
    code = f"""
import pathlib
from flopwatch.measure.gpu import hip
hip.PCI_DEVICES = pathlib.Path({str(tmp_path)!r})
print(hip.Hip({stand_in[HIP_LIBRARY]!r}).card())
"""
    if in_sysfs:
        (tmp_path / "0000:c5:00.0").mkdir()
        (tmp_path / "0000:c5:00.0/device").write_text(in_sysfs)
    staged = {"STAND_IN_NAME": name, "STAND_IN_PCI_ID": attribute, "STAND_IN_ADDRESS": "0000:C5:00.3"}
    assert python(code, env=stand_in | staged) == f"{expected}\n"
