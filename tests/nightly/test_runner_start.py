"""The image's start.sh, with stand-ins for GitHub's runner and for curl."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.tritons.fakes import write

SCRIPTS = Path(__file__).parents[2] / "ci/runner"
CURL = """#!/bin/sh
[ -n "$NEWEST" ] || exit 6
for url; do :; done
case $url in
*/latest) echo "${url%latest}tag/v$NEWEST" ;;
*) cat "$RELEASES/${url##*/}" ;;
esac
"""


def release(folder, version):
    files = {
        "bin/Runner.Listener": f"echo {version}",
        "externals/node": "",
        "config.sh": "echo registered >> .runner",
        "run.sh": "echo $(bin/Runner.Listener) $(cat .runner) $RUNNER_TOKEN",
    }
    tree = write(folder / version, {name: f"#!/bin/sh\n{text}" for name, text in files.items()})
    for name in files:
        (tree / name).chmod(0o755)
    with tarfile.open(path := folder / f"actions-runner-linux-x64-{version}.tar.gz", "w:gz") as archive:
        archive.add(tree, ".")
    return path


@pytest.fixture
def start(tmp_path):
    """Starts a container of an image, on the one volume. Returns what the runner says as it runs."""
    image, releases = shutil.copytree(SCRIPTS, tmp_path / "image"), tmp_path / "releases"
    (write(tmp_path / "bin", {"curl": CURL}) / "curl").chmod(0o755)
    (tmp_path / "volume").mkdir()

    def start_image(version, newest=""):
        shutil.copy(release(releases, version), write(image, {"runner.version": version}) / "runner.tar.gz")
        if newest:
            release(releases, newest)
        env = dict.fromkeys(["RUNNER_URL", "RUNNER_TOKEN", "RUNNER_LABEL", "FLOPWATCH_MACHINE"], "given")
        env |= {"PATH": f"{tmp_path}/bin:{os.defpath}", "NEWEST": newest, "RELEASES": str(releases)}
        return subprocess.check_output([image / "start.sh"], cwd=tmp_path / "volume", env=env, text=True).strip()

    return start_image


def test_the_volume_gets_the_newest_runner_of_the_image_and_github_and_registers_once(start):
    assert start("2.99.0") == "2.99.0 registered"
    assert start("2.329.0") == "2.329.0 registered"
    assert start("2.329.0", newest="2.336.0") == "2.336.0 registered"
    assert start("2.329.0") == "2.336.0 registered"


def test_a_runner_that_updated_itself_is_replaced_too(start, tmp_path):
    start("2.329.0")
    actions = tmp_path / "volume/actions"
    for name in ("bin", "externals"):
        (actions / name).symlink_to((actions / name).rename(actions / f"{name}.2.329.0"))
    assert start("2.336.0") == "2.336.0 registered"
    assert sorted(path.name for path in actions.iterdir()) == [".runner", "bin", "config.sh", "externals", "run.sh"]
    assert list(actions.parent.iterdir()) == [actions]
