"""Where the compiler's output first differs between a good build and one that is wrong or failed."""

from collections.abc import Iterator

from ...build.builds import Build
from ...build.code.identity import STAGES
from ...build.recipe import Launch, Tuned

Stages = dict[str, str]


def parting_stage(good: Build, bad: Build, tuned: str | None) -> str | None:
    """Of all kernels, each held against itself in the same autotune configuration. `tuned` names the wrong one."""
    before = {(kernel, label): stages for kernel, label, stages in reversed(list(_compiled(good)))}
    if crash := bad.artifact.crash:
        # The stage that fails differs too. A process that died leaves no word of those before it.
        failing = {crash.stage: ""} if crash.stage and crash.stages else {}
        after = [(crash.kernel, crash.tuned, crash.stages | failing)]
    else:
        after = [each for each in _compiled(bad) if each[1] is None or each[1] in (tuned or "").split("; ")]
    differing = {
        stage
        for kernel, label, stages in after
        if (kernel, label) in before and (kernel, label, stages) not in _compiled(good)
        for stage, digest in stages.items()
        if before[kernel, label].get(stage, digest) != digest
    }
    return next((stage for stage in STAGES if stage in differing), None)


def _compiled(build: Build) -> Iterator[tuple[str, str | None, Stages]]:
    """Each launch's kernel, autotune configuration and stages."""
    for step in build.artifact.problem.recipe.steps if build.artifact.problem else ():
        options = (
            [(c.label, each) for c in step.choices for each in c.steps] if isinstance(step, Tuned) else [(None, step)]
        )
        yield from (
            (each.binary.entry, label, each.binary.stages) for label, each in options if isinstance(each, Launch)
        )
