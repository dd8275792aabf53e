import os
from pathlib import Path
from types import SimpleNamespace

from flopwatch.core.errors import Exit, log
from flopwatch.core.workers import Worker
from flopwatch.measure.gpu.presence import HIP_LIBRARY
from flopwatch.nightly.doctor import examine
from flopwatch.nightly.night import Night
from flopwatch.pipeline.project import Project

FAKES = Path(__file__).parents[1] / "measure/gpu"


def test_the_doctor_names_each_fault_with_a_remedy(stand_in, tmp_path, monkeypatch):
    (tmp_path / "kfd").symlink_to("closed")
    monkeypatch.setenv(HIP_LIBRARY, stand_in[HIP_LIBRARY])
    monkeypatch.setenv("PYTHONPATH", str(FAKES / "sick"))
    monkeypatch.setattr("flopwatch.nightly.doctor.DEVICE_PATTERNS", ("kf?",))
    diagnoses = {diagnosis.check: diagnosis for diagnosis in examine(tmp_path)}
    faults = {name for name, diagnosis in diagnoses.items() if diagnosis.status == "fault" and diagnosis.remedy}
    assert faults >= {"permissions", "partition", "other processes", "clocks"}
    assert diagnoses["noise"].status == "ok"


def test_a_broken_amdsmi_is_named_and_does_not_stop_a_worker(tmp_path, monkeypatch):
    # As a ROCm build of torch does it.
    (tmp_path / "torch.py").write_text(
        "try:\n    import amdsmi\nexcept ModuleNotFoundError:\n    amdsmi = 'absent'\nwarm_up = lambda: amdsmi\n"
    )
    for folder in (tmp_path, FAKES / "broken"):
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    with Worker({}) as worker:
        assert worker.call("torch:warm_up", seconds=10) == "absent"
    monkeypatch.syspath_prepend(FAKES / "broken")
    (diagnosis,) = (each for each in examine(tmp_path, SimpleNamespace(found="No GPU.")) if each.check == "amdsmi")
    assert diagnosis.status == "fault"
    assert "KeyError: 'libamd_smi.so'" in diagnosis.found
    assert "/opt/rocm/share/amd_smi" in diagnosis.remedy


def test_a_night_begins_with_the_doctor_and_goes_on_after_a_fault(cpu, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Night, "_build", lambda *_: log.warning("The run starts."))
    assert Night(Project(results=tmp_path)).whole(cpu) == Exit.FINE
    assert "a fault (driver): The tests hide it. Load the driver" in caplog.text.partition("The run starts.")[0]
    assert "The run starts." in caplog.text
