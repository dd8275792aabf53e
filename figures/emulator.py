"""What it costs to check the built-in suite for both AMD targets, and a large elementwise kernel."""

import shutil
import statistics
import time
from pathlib import Path
from typing import Annotated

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

from .usage import usage_of_children


def main(
    triton: str = RELEASES[-1], jobs: int = 2, patterns: Annotated[list[str] | None, typer.Option("-k")] = None
) -> None:
    executor, tritons = LocalExecutor(Limits(jobs)), Project().tritons([triton])

    def check(build: Build) -> tuple[float, str, bool]:
        start = time.perf_counter()
        found = executor.check(build)
        if not (is_right := (found.status, found.checked) == ("ok", "emulator")):
            print(build.case.name, build.target, found.status, found.reason)
        return time.perf_counter() - start, build.case.name, is_right

    with Pipeline(executor) as pipeline:
        builds = pipeline.build(Selection(built_in_suite(), tuple(patterns or ()), ("gfx950", "gfx942")), tritons)
        builds = [build for build in builds if build.artifact.status != "unsupported"]
        (large,) = pipeline.build(Selection(Path(__file__).with_name("elementwise.py"), targets=("gfx950",)), tritons)

        shutil.rmtree(cache.root() / "checks", ignore_errors=True)
        for title in ("First", "Again"):
            with usage_of_children() as usage:
                checks = executor.pool.map(check, builds)
            seconds, name, _ = max(checks)
            print(
                f"{title}: {sum(ok for *_, ok in checks)} of {len(checks)} ok in {usage}; "
                f"median {statistics.median(each[0] for each in checks):.1f} s, longest {seconds:.1f} s ({name})"
            )
        with usage_of_children() as usage:
            found = executor.check(large)
        print(f"Elementwise: {found.status} in {usage}; {found.coverage}")


if __name__ == "__main__":
    typer.run(main)
