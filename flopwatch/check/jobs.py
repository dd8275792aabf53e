"""What a worker is asked to do to check a case without its GPU. The job runs in a fork of its own."""

import gc
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ..build.artifact import Artifact
from ..build.recorder import jobs as recorder
from ..build.recorder.posing import Relocate
from ..case import Case
from ..core.agreement import Agreement
from ..suites.draws import drawing_alike
from ..suites.loading import load_cases_anyhow
from ..targets.target import Target
from .emulated.case_check import CaseCheck
from .emulated.pair_check import Emulated, PairCheck
from .outcome import Check


def warm_up() -> None:
    recorder.warm_up()
    # Or each fork's collector would walk, and so copy, all of torch's objects.
    gc.freeze()


def emulate(suite: Path, name: str, artifact: Artifact, target: Target, budget_seconds: float) -> Check:
    recorder.imitate_for_import(target)
    return CaseCheck(_case(suite, name, [artifact]), _whole(artifact), budget_seconds).run()


def emulate_pair(name: str, sides: Sequence[tuple[Path, Artifact]], target: Target, budget_seconds: float) -> Agreement:
    """`sides` has the old side's suite and artifact, then the new side's."""
    recorder.imitate_for_import(target)
    artifacts = [artifact for _, artifact in sides]
    old, new = (Emulated(suite, _case(suite, name, artifacts), _whole(artifact)) for suite, artifact in sides)
    return PairCheck(old, new, budget_seconds).run()


def _case(suite: Path, name: str, artifacts: Sequence[Artifact]) -> Case:
    """With the inputs that these recordings saw."""
    problems = [each for artifact in artifacts for each in (artifact.problem, artifact.small) if each]
    with Relocate("cpu"):
        if (case := load_cases_anyhow(suite).get(name)) is None:
            raise LookupError(f"The suite {suite.name} has no such case. Name the right one with --suite.")
    return drawing_alike(case) if any(each.recipe.draws_alike for each in problems) else case


def _whole(artifact: Artifact) -> Artifact:
    """With the set-up as the first steps."""
    problems = {name: each for name in ("problem", "small") if (each := getattr(artifact, name))}
    return replace(artifact, **{name: replace(each, recipe=each.recipe.whole()) for name, each in problems.items()})
