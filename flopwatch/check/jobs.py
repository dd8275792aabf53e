"""What a worker is asked to do to check a case without its GPU. The job runs in a fork of its own."""

import time
from pathlib import Path

import msgspec
import torch

from ..build.artifact import Artifact
from ..build.recorder import jobs as recorder
from ..build.recorder.absent_gpu import Relocate
from ..suites.loading import load_cases_anyhow
from ..suites.tensors import seeded_inputs
from ..targets import Target
from .emulated import check_emulated
from .expectation import Expectation
from .outcome import Check


def warm_up() -> None:
    recorder.warm_up()


def emulate(suite: Path, name: str, artifact: Artifact, target: Target, budget_seconds: float) -> Check:
    deadline = time.monotonic() + budget_seconds
    recorder.imitate_for_import(target)
    with Relocate("cpu"):
        if (case := load_cases_anyhow(suite).get(name)) is None:
            raise LookupError(f"The suite {suite.name} has no such case. Name the right one with --suite.")
        small = artifact.small if case.small_inputs else None
        problem, make = (small, case.small_inputs) if small else (artifact.problem, case.inputs)
        assert problem is not None and make is not None
        # The reference gets inputs of its own, since it may write to them.
        expectation = Expectation(case, lambda: seeded_inputs(make, torch.device("cpu")), bool(small))
        inputs = seeded_inputs(make, torch.device("cpu"))

    def compare(outputs: list[torch.Tensor], masks: list[torch.Tensor] | None) -> str | None:
        return expectation.compare(outputs, inputs, artifact, (), masks).fault

    with torch.no_grad():
        check = check_emulated(problem.recipe.choose(), inputs, compare, deadline)
    if small and check.coverage:
        return msgspec.structs.replace(check, coverage=f"{check.coverage}, on the small inputs")
    return check
