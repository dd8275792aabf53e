"""How long the emulator takes to check the built-in suite for both AMD targets, with nothing cached."""

import shutil
import statistics
import time

import typer

from flopwatch.build.builds import Build
from flopwatch.core import cache
from flopwatch.pipeline import Pipeline
from flopwatch.pipeline.executors.executor import Limits
from flopwatch.pipeline.executors.local import LocalExecutor
from flopwatch.pipeline.project import Project
from flopwatch.suites.finding import built_in_suite
from flopwatch.suites.selection import Selection
from flopwatch.tritons import RELEASES


def main(triton: str = RELEASES[-1], jobs: int = 2) -> None:
    executor = LocalExecutor(Limits(jobs))
    with Pipeline(executor) as pipeline:
        builds = pipeline.build(Selection(built_in_suite(), targets=("gfx950", "gfx942")), Project().tritons([triton]))
        builds = [build for build in builds if build.artifact.status != "unsupported"]

        def check(build: Build) -> tuple[float, str, bool]:
            start = time.perf_counter()
            found = executor.check(build)
            return time.perf_counter() - start, build.case.name, (found.status, found.checked) == ("ok", "emulator")

        shutil.rmtree(cache.root() / "checks", ignore_errors=True)
        for title in ("First", "Again"):
            start = time.perf_counter()
            checks = executor.pool.map(check, builds)
            seconds, name, _ = max(checks)
            print(
                f"{title}: {sum(ok for *_, ok in checks)} of {len(checks)} ok in {time.perf_counter() - start:.1f} s; "
                f"median {statistics.median(each[0] for each in checks):.1f} s, longest {seconds:.1f} s ({name})"
            )


if __name__ == "__main__":
    typer.run(main)
