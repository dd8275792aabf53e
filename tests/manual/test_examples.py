"""Every file in examples/ is run."""

import shlex
import shutil
import subprocess

import pytest

from tests.manual.pages import ROOT, name_of

EXAMPLES = sorted(path for path in (ROOT / "examples").iterdir() if path.is_file() and path.suffix != ".co")


@pytest.mark.parametrize("suite", [path for path in EXAMPLES if path.suffix != ".cu"], ids=name_of)
def test_each_case_of_a_suite_is_checked_and_predicted(suite, flopwatch, tmp_path):
    done = flopwatch("run", "--suite", suite, "--results", tmp_path, "--json")
    assert done.status == 0, done.err
    assert {(row["status"], row["checked"], bool(row["predicted"])) for row in done.json} == {("ok", "emulator", True)}


@pytest.mark.parametrize("source", [path for path in EXAMPLES if path.suffix == ".cu"], ids=name_of)
def test_a_kernel_in_cxx_compiles_as_its_first_lines_say(source, tmp_path):
    """tests/on_gpu launches it too."""
    commands = [shlex.split(line[2:]) for line in source.read_text().splitlines()[:2]]
    if not (command := next((each for each in commands if shutil.which(each[0])), None)):
        pytest.skip("There is neither nvcc nor hipcc.")
    shutil.copy(source, tmp_path)
    subprocess.run(command, cwd=tmp_path, check=True)
    assert source.stem.encode() in (tmp_path / source.name).with_suffix(".co").read_bytes()
