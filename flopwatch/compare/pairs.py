"""Two sets of builds side by side. Only what differs is checked and timed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..build.builds import Build
from ..core.errors import UserError
from ..measure.goal import ForVerdict
from ..pipeline import Pipeline
from ..store.side import Side
from ..store.triage import Triage
from .outputs import Rivals, agreements_of, with_agreement
from .predictions import shared_label
from .rules import Rules
from .verdict import Judgement, Verdict

Pair = tuple[Build | None, Build | None]
# Gives a side in the autotune configurations of that label.
TunedAs = Callable[[str | None], Side]


def paired(old: Sequence[Build], new: Sequence[Build], across_configs: bool = False) -> list[Pair]:
    """By case, target and configuration. `across_configs` pairs every new configuration with the one old."""

    def key(build: Build) -> tuple[str, ...]:
        return build.case.name, build.target, "" if across_configs else build.config.name

    olds, kept = {key(build): build for build in old}, set(map(key, new))
    return [*((olds.get(key(build)), build) for build in new), *((b, None) for b in old if key(b) not in kept)]


def compare(
    pipeline: Pipeline,
    pairs: Sequence[Pair],
    goal: ForVerdict,
    is_untouched: bool = False,
    triage: Triage | None = None,
) -> list[Judgement]:
    """A judgement for each pair whose case applies to either side.

    `is_untouched` says that both sides have the same files and Triton, which no hash of a native launcher can tell.
    `triage` may have accepted outputs that differ from the old side's.
    """

    def is_same_native(old: Build | None, new: Build | None) -> bool:
        return bool(is_untouched and old and new and old.artifact.native and new.artifact.native)

    # Each batch has a case once, so that its two sides have the GPU to themselves.
    batches: dict[str | None, list[Build]] = defaultdict(list)
    for old, new in pairs:
        is_same = old and new and old.same_as(new) and old.small_hash == new.small_hash
        is_same = is_same and old and new and old.assertions_hash == new.assertions_hash
        needs_running = not (is_same or is_same_native(old, new))
        batches[new.config.name if new and needs_running else None] += filter(None, (old, new))
    goal = replace(goal, comparisons=max(count_differing(pairs), 1))

    sides: dict[tuple[str | None, int], Side] = {}
    tuned_as: dict[tuple[str | None, int], TunedAs] = {}
    for name, builds in batches.items():
        run = pipeline.describe(builds) if name is None else pipeline.evaluate(builds, goal)
        sides |= {(name, id(build)): side for build, side in zip(builds, run.sides, strict=True)}
        tuned_as |= {(name, id(build)): partial(run.side_tuned_as, index) for index, build in enumerate(builds)}

    rules, judgements, rivals = Rules(goal.floor, goal.comparisons, goal.figure), [], []
    for old, new in pairs:
        batch = new.config.name if new and (new.config.name, id(new)) in sides else None
        before, after = sides.get((batch, id(old))), sides.get((batch, id(new)))
        rivals.append(
            Rivals(old, new, before.result, after.result) if batch and old and new and before and after else None
        )
        if before and after:
            before, after = comparable_sides(before, after, tuned_as[batch, id(old)], tuned_as[batch, id(new)])
        judgement = rules.judge(before, after)
        if is_same_native(old, new):
            judgement = Judgement(Verdict.IDENTICAL, before, after)
        judgements.append(_noting_small_inputs(judgement, old, new) if judgement and old and new else judgement)
    if pairs and not any(judgements):
        build = next(filter(None, pairs[0][::-1]))
        reason = next(iter(sides.values())).result.reason
        raise UserError(f"No selected case applies here. Of {build.case.name} on {build.target}: {reason}")
    held = zip(judgements, agreements_of(pipeline, rivals), strict=True)
    return [with_agreement(judgement, agreement, triage) for judgement, agreement in held if judgement]


def count_differing(pairs: Sequence[Pair]) -> int:
    """How many verdicts share the error rate."""
    return sum(bool(old and new and not old.same_as(new) and new.artifact.status == "ok") for old, new in pairs)


def comparable_sides(old: Side, new: Side, old_as: TunedAs, new_as: TunedAs) -> tuple[Side, Side]:
    """In the autotune configurations whose code explains the change."""
    if old.result.status == "ok" and new.result.status in ("wrong", "failed"):
        return old_as(new.result.tuned), new
    label = shared_label(old.result, new.result)
    return (old_as(label), new_as(label)) if label else (old, new)


def _noting_small_inputs(judgement: Judgement, old: Build, new: Build) -> Judgement:
    """Results do not hold what small inputs they were checked on, so the rules cannot tell."""
    if not old.same_as(new) or old.small_hash == new.small_hash:
        return judgement
    verdict = Verdict.CHANGED if judgement.verdict is Verdict.IDENTICAL else judgement.verdict
    return replace(judgement, verdict=verdict, causes=(*judgement.causes, "The case's small inputs changed."))
