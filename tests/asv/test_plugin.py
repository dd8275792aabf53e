import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flopwatch.store.folder import Store
from flopwatch.tritons.versions import releases

ROOT = Path(__file__).parents[2]
GEMM = "gemm/portable/v3_grouped/fp8/4096x4096x8192"


@pytest.fixture
def asv(tmp_path):
    shutil.copy(ROOT / "asv.conf.json", tmp_path)
    shutil.copytree(ROOT / "benchmarks", tmp_path / "benchmarks")

    def run(*arguments, env=None):
        env = os.environ | {"HOME": str(tmp_path)} | (env or {})
        command = [sys.executable, "-m", "asv", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    return run


def test_asv_run_measures_a_case_and_flopwatch_counts_the_result(asv, stand_in, tmp_path):
    (tmp_path / "flopwatch.toml").write_text(f'suite = "{ROOT}/tests/specimens/faulty.py"\ntriton = "3.9.0"')
    done = asv("run", "-b", "sound|raises", "-e", env=stand_in)
    assert done.returncode == 2, done.stdout
    assert "no such [bold]shape" in done.stdout
    results = {
        r.case: r for record in Store(tmp_path / "results").records() if record.source == "asv" for r in record.results
    }
    assert (results["raises"].status, results["sound"].checked, results["sound"].triton) == ("failed", "gpu", "3.9.0")
    (page,) = tmp_path.glob("results/asv/test-MI355X-stand-in/*-base.json")
    assert json.loads(page.read_text())["results"]["sound.track_seconds"][0] == [results["sound"].seconds]


def test_asv_compares_shows_and_publishes_the_shipped_results(asv, tmp_path):
    shutil.copytree(ROOT / "results/records", tmp_path / "results/records")
    compared = asv("compare", "3.5.1", "3.6.0", "--only-changed", "--machine", "cloud-H100-80GB-HBM3")
    assert any(GEMM in line and line.startswith("| +") for line in compared.stdout.splitlines()), compared.stdout
    assert "H100" in asv("show", "3.6.0", "-b", "v3_grouped").stdout
    assert asv("publish").returncode == 0
    index = json.loads((tmp_path / ".asv/html/index.json").read_text())
    assert sorted(index["tags"], key=index["tags"].get) == releases()
