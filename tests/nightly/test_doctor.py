from pathlib import Path

from flopwatch.measure.gpu.presence import HIP_LIBRARY
from flopwatch.nightly.doctor import examine

LAUNCHERS = Path(__file__).parents[1] / "specimens/launchers.py"


def test_the_doctor_names_each_fault_with_a_remedy(stand_in, tmp_path, monkeypatch):
    (tmp_path / "kfd").symlink_to("closed")
    monkeypatch.setenv(HIP_LIBRARY, stand_in[HIP_LIBRARY])
    monkeypatch.setenv("PYTHONPATH", str(LAUNCHERS.parents[1] / "measure/gpu/sick"))
    monkeypatch.setattr("flopwatch.nightly.doctor.DEVICE_PATTERNS", ("kf?",))
    diagnoses = {diagnosis.check: diagnosis for diagnosis in examine(tmp_path)}
    faults = {name for name, diagnosis in diagnoses.items() if diagnosis.status == "fault" and diagnosis.remedy}
    assert faults >= {"permissions", "partition", "other processes", "clocks"}
    assert diagnoses["noise"].status == "ok"
