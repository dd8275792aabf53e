"""How many builds `flopwatch bisect` needs in a generated repository of 256 commits, some of them unbuildable."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from . import planted

COMMITS = 256
UNBUILDABLE = 24


def main(trials: int = 3) -> None:
    for seed in range(trials):
        chance = random.Random(seed)
        culprit = chance.randrange(1, COMMITS)
        broken = chance.sample(sorted(set(range(1, COMMITS - 1)) - {culprit - 1, culprit}), UNBUILDABLE)
        with tempfile.TemporaryDirectory() as folder:
            commits = planted.plant(Path(folder, "triton"), COMMITS, {culprit: planted.SPILLING}, broken)
            Path(folder, "suite.py").write_text(planted.SUITE)
            options = [
                "--suite=suite.py",
                "--target=gfx950",
                "--triton-repo=triton",
                f"--build-command={planted.BUILD_COMMAND}",
            ]
            command = [
                sys.executable,
                "-m",
                "flopwatch",
                "bisect",
                f"--good={commits[0]}",
                f"--bad={commits[-1]}",
                "--json",
            ]
            found = json.loads(subprocess.run(command + options, cwd=folder, capture_output=True).stdout)
        outcome = "found" if found["first_bad"] == [commits[culprit]] else "MISSED"
        print(f"Commit {culprit}: {outcome} in {found['builds']} builds, {len(found['skipped'])} of them unbuildable")


if __name__ == "__main__":
    typer.run(main)
