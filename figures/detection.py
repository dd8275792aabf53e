"""`flopwatch changes` on a yardstick: a folder with corpus.py, score.py and real/, which is not part of the project."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import typer

# The detector's constants were chosen without these.
SEEDS = range(7001, 7011)


def main(yardstick: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scores = []
        for seed in SEEDS:
            subprocess.run(
                [sys.executable, yardstick / "corpus.py", folder, f"--seed={seed}"], check=True, capture_output=True
            )
            scores.append(_score(yardstick, Path(folder), Path(folder), margin=2))
        real = _score(yardstick, yardstick / "real", Path(folder), margin=5)
    for title, found in (("Synthetic, mean of ten seeds", scores), ("Real", [real])):
        names = ("precision", "recall", "f1", "false_alarms_per_1000")
        print(f"{title}:", ", ".join(f"{name} {fmean(each[name] for each in found):.3f}" for name in names))
    print(f"Lowest F1 of a seed: {min(each['f1'] for each in scores):.3f}")


def _score(yardstick: Path, data: Path, scratch: Path, margin: int) -> dict[str, float]:
    history, found = data / "history.csv", scratch / "found.json"
    found.write_bytes(
        subprocess.run([sys.executable, "-m", "flopwatch", "changes", history, "--json"], capture_output=True).stdout
    )
    command = [yardstick / "score.py", data / "truth.csv", history, found, f"--margin={margin}", "--json"]
    return json.loads(subprocess.check_output([sys.executable, *map(str, command)]))


if __name__ == "__main__":
    typer.run(main)
