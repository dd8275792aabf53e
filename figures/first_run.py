"""`make run` with only its downloads in the cache, a repeated build, and `--help`. Run `make run` once before."""

import shutil
import statistics
import subprocess
import sys
import time

import typer

from flopwatch.core import cache

from .usage import usage_of_children

FLOPWATCH = [sys.executable, "-m", "flopwatch"]


def main() -> None:
    for section in ("builds", "checks", "predictions"):
        shutil.rmtree(cache.root() / section, ignore_errors=True)
    with usage_of_children() as usage:
        make = subprocess.run(["make", "run"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    print(f"make run: status {make.returncode} in {usage}")

    again = subprocess.run(
        [*FLOPWATCH, "build", "-k", "v3_grouped/fp8", "--triton", "3.9.0"], capture_output=True, text=True
    )
    print("A repeated build:", again.stderr.splitlines()[-1])
    print(f"--help: {statistics.median(_seconds([*FLOPWATCH, '--help']) for _ in range(9)):.2f} s")


def _seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    typer.run(main)
