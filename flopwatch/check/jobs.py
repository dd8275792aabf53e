"""What a worker is asked to do to check a case without its GPU. The job runs in a fork of its own."""

import gc
from pathlib import Path

from ..build.artifact import Artifact
from ..build.recorder import jobs as recorder
from ..build.recorder.absent_gpu import Relocate
from ..suites.loading import load_cases_anyhow
from ..targets.target import Target
from .emulated.case_check import CaseCheck
from .outcome import Check


def warm_up() -> None:
    recorder.warm_up()
    # Or each fork's collector would walk, and so copy, all of torch's objects.
    gc.freeze()


def emulate(suite: Path, name: str, artifact: Artifact, target: Target, budget_seconds: float) -> Check:
    recorder.imitate_for_import(target)
    with Relocate("cpu"):
        if (case := load_cases_anyhow(suite).get(name)) is None:
            raise LookupError(f"The suite {suite.name} has no such case. Name the right one with --suite.")
    return CaseCheck(case, artifact, budget_seconds).run()
