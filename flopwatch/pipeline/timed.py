"""One case on the GPU: its builds, their baselines and the last run's binaries, in the same rounds."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..build.artifact import CaseInfo
from ..build.builds import Build
from ..check.outcome import Check, joined
from ..core.schema import BASE_CONFIG, UNSOUND_MARKS, Baseline, Mark, PairedChange, Result
from ..measure.client import GpuClient
from ..measure.goal import Goal
from ..measure.joint import Entrant, JointTiming
from ..measure.protocol import Session
from ..measure.stats import paired_change
from ..measure.trace import Trace, rounded
from ..measure.workload import FoundGpu
from ..targets import peak_tflops
from ..tritons.order import triton_order
from .last_picks import LastPicks
from .live import as_native, live_outcome, without_real_call
from .results import SampledResult, result_of, samples_of
from .timing_plan import LastRun, TimingPlan

WIDE_TYPES = {"float16", "bfloat16", "float32"}


def time_case(
    gpu: GpuClient, builds: Sequence[Build], goal: Goal, last_runs: Sequence[LastRun | None]
) -> list[SampledResult]:
    """A result for each build. `last_runs` is aligned with the builds."""
    checks, departures = zip(*(live_outcome(gpu, build) for build in builds), strict=True)
    gpu.clear()
    if not (departure := next(filter(None, departures), None)):
        sampled, departure = _time_builds(gpu, builds, checks, goal, last_runs)
        if not departure:
            return sampled
    # What is compared must be timed alike, and the other sides' recordings are no more to be trusted.
    natives = [as_native(build, departure) for build in builds]
    return _time_builds(gpu, natives, list(map(without_real_call, checks)), goal, [None] * len(builds))[0]


def _time_builds(
    gpu: GpuClient, builds: Sequence[Build], checks: Sequence[Check], goal: Goal, last_runs: Sequence[LastRun | None]
) -> tuple[list[SampledResult], str | None]:
    """Also says how a replay departed from its recording, if one did. `checks` are those of the live runs."""
    assert gpu.card is not None
    last_picks = LastPicks(gpu.card.target.card, goal.figure)
    plan = TimingPlan(builds, [check.status == "ok" for check in checks], goal, last_runs, last_picks)
    if not plan.kernels:
        return [SampledResult(_not_run(build, check)) for build, check in zip(builds, checks, strict=True)], None

    def measure(session: Session, alive: list[int], spent: float) -> None:
        contest = plan.contest(alive, spent)
        if contest.pairs or not goal.is_comparison:
            goal.measure(session, contest)

    joint = JointTiming(gpu, plan.workloads, plan.kernels)
    joint.run(measure)
    sampled = _sampled_results(plan, checks, joint, last_runs, gpu.card)
    for build, result in zip(builds, (each.result for each in sampled), strict=True):
        if result.tuned and result.timing and UNSOUND_MARKS.isdisjoint(result.marks):
            last_picks.remember(build, result.tuned)
    strayed = (each.first_run.strayed for each in joint.entrants[: plan.kernels])
    return sampled, next(filter(None, strayed), None)


def _sampled_results(
    plan: TimingPlan, checks: Sequence[Check], joint: JointTiming, last_runs: Sequence[LastRun | None], card: FoundGpu
) -> list[SampledResult]:
    traces = {index: trace for index, entrant in enumerate(joint.entrants) if (trace := _trace(entrant))}
    timed = [(build, traces[i]) for build, i in zip(plan.builds, plan.of_builds, strict=True) if i in traces]
    sampled, filed = [], set[tuple[str, str, str]]()
    rows = zip(plan.builds, checks, plan.of_builds, last_runs, plan.of_last_runs, strict=True)
    for build, live, index, last, last_index in rows:
        if index is None:
            sampled.append(SampledResult(_not_run(build, live)))
            continue
        check, tuning = joint.entrants[index].first_run[:2]
        # Of a test, the replay's own check has nothing to add but a fault.
        check = live if build.case.is_test and check.status == "ok" else joined(check, live)
        result = result_of(build, check, tuning.picks)
        if (trace := traces.get(index)) is None:
            sampled.append(SampledResult(result))
            continue
        others = {("baseline", name, BASE_CONFIG): traces.get(i) for name, i in plan.of_baselines.items()}
        if last and last_index in traces:
            others["previous", last.result.triton, result.config] = theirs = traces[last_index]
            change = _against(theirs, trace, last.result.triton, last.result.code_hash)
            timing = None if theirs is trace else theirs.timing()
            result = replace(result, vs_last_run=change and replace(change, record=last.record, timing=timing))
        result = replace(
            result,
            timing=trace.timing(list(traces.values())),
            runners_up={label: round(change, 4) for label, change in (tuning.runners_up or {}).items()},
            baselines=tuple(
                _baseline(build.case, name, joint.entrants[i], traces) for name, i in plan.of_baselines.items()
            ),
            vs_older_triton=_vs_older_triton(build, trace, timed),
            gpu_seconds=round(joint.gpu_seconds / len(timed), 3),
        )
        result = replace(result, marks=tuple(sorted(joint.marks | _doubts(build, result, card))))
        shared = tuple(
            replace(samples_of(result, other), role=key[0], side=key[1], config=key[2])
            for key, other in others.items()
            if other and key not in filed
        )
        filed |= others.keys()
        sampled.append(SampledResult(result, samples_of(result, trace), shared))
    return sampled


def _baseline(case: CaseInfo, name: str, entrant: Entrant, traces: dict[int, Trace]) -> Baseline:
    trace = _trace(entrant)
    timing = trace.timing(list(traces.values())) if trace else None
    reason = None if entrant.passed else case.placed(entrant.first_run.check.reason)
    return Baseline(name=name, timing=timing, reason=reason)


def _vs_older_triton(build: Build, trace: Trace, timed: list[tuple[Build, Trace]]) -> PairedChange | None:
    place = triton_order(build.triton)
    older = [(b, t) for b, t in timed if b.config == build.config and triton_order(b.triton) < place]
    if not older:
        return None
    other, theirs = max(older, key=lambda pair: triton_order(pair[0].triton))
    return _against(theirs, trace, other.triton.name, other.code_hash)


def _trace(entrant: Entrant) -> Trace | None:
    return entrant.trace if entrant.passed and entrant.trace and entrant.trace.paired else None


def _against(theirs: Trace, ours: Trace, triton: str, code_hash: str | None) -> PairedChange | None:
    estimate = paired_change(theirs.paired, ours.paired)
    return estimate.interval and PairedChange(
        triton=triton,
        code_hash=code_hash or "",
        paired_seconds=theirs.timing().paired_seconds,
        change=rounded(estimate.change),
        interval=(rounded(estimate.interval[0]), rounded(estimate.interval[1])),
    )


def _doubts(build: Build, result: Result, card: FoundGpu) -> set[Mark]:
    recipe = build.artifact.problem and build.artifact.problem.recipe
    wide = recipe and {view.dtype for view in recipe.inputs + recipe.kept} <= WIDE_TYPES
    peak = peak_tflops(card.target.card, 16 if wide else None)
    answers = recipe.answers if recipe else {}
    doubts: dict[Mark, object] = {
        "above_peak": peak and (result.tflops or 0) > peak,
        "other_device": any(getattr(card.target, name, None) != answer for name, answer in answers.items()),
    }
    return {mark for mark, applies in doubts.items() if applies}


def _not_run(build: Build, live: Check) -> Result:
    if live.status != "ok" or live.checked:
        return result_of(build, live)
    reason = live.reason if build.case.is_test else "It needs its Triton here, which a bundle does not hold."
    return result_of(build, Check("unsupported", reason))
