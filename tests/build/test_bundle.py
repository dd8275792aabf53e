import json
import zipfile
from pathlib import Path

import pytest

from flopwatch.build.bundle import read_bundle, save_bundle
from flopwatch.core.errors import UserError
from flopwatch.suites.selection import Selection

LAUNCHERS = Path(__file__).parents[1] / "specimens/launchers.py"


def test_a_bundle_from_elsewhere_writes_only_its_own_blobs(cpu, installed, tmp_path):
    path = tmp_path / "bundle.zip"
    save_bundle(path, cpu.build(Selection(LAUNCHERS, ("plain",)), [installed]))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("../escaped.py", "raise SystemExit")
        manifest = json.loads(archive.read("manifest.json"))
    assert len(read_bundle(path)) == 1
    assert not list(tmp_path.parent.rglob("escaped.py"))
    for edit, complaint in (({"format": 99}, "newer flopwatch"), ({"entries": [{}]}, "not a whole flopwatch bundle")):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("manifest.json", json.dumps(manifest | edit))
        with pytest.raises(UserError, match=complaint):
            read_bundle(path)
