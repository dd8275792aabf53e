"""One case on the GPU: its builds, their baselines and the last run's binaries, in the same rounds."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..build.builds import Build
from ..check.outcome import Check
from ..core.schema import BASE_CONFIG, Baseline, Mark, PairedChange, Result
from ..measure.client import GpuClient, JointTiming, WorkloadResult
from ..measure.goal import Goal
from ..measure.protocol import Session, Trace
from ..measure.stats import paired_change
from ..measure.workload import FoundGpu
from ..targets import peak_tflops
from ..tritons.order import triton_order
from .results import SampledResult, result_of, rounded, samples_of, timing_of
from .timing_plan import LastRun, TimingPlan

WIDE_TYPES = {"float16", "bfloat16", "float32"}


def time_case(
    gpu: GpuClient, builds: Sequence[Build], goal: Goal, last_runs: Sequence[LastRun | None]
) -> list[SampledResult]:
    """A result for each build. `last_runs` is aligned with the builds."""
    plan = TimingPlan(builds, goal, last_runs)
    if not plan.kernels:
        return [SampledResult(_not_run(build)) for build in builds]

    def measure(session: Session, alive: list[int]) -> None:
        kernels = sum(index < plan.kernels for index in alive)
        if kernels > 1 or not goal.is_comparison:
            sustained = [side for side, index in enumerate(alive) if index < plan.sustained]
            goal.measure(session, kernels, sustained, builds[-1].case.floor)

    joint = gpu.check_and_time(plan.workloads, plan.kernels, measure)
    assert gpu.card is not None
    return _sampled_results(plan, joint, last_runs, gpu.card)


def _sampled_results(
    plan: TimingPlan, joint: JointTiming, last_runs: Sequence[LastRun | None], card: FoundGpu
) -> list[SampledResult]:
    traces = {index: trace for index, outcome in enumerate(joint.outcomes) if (trace := _trace(outcome))}
    timed = [(build, traces[i]) for build, i in zip(plan.builds, plan.of_builds, strict=True) if i in traces]
    sampled, filed = [], set[tuple[str, str, str]]()
    for build, index, last, last_index in zip(plan.builds, plan.of_builds, last_runs, plan.of_last_runs, strict=True):
        if index is None:
            sampled.append(SampledResult(_not_run(build)))
            continue
        first_run = joint.outcomes[index].first_run
        result = result_of(build, first_run.check, first_run.picks)
        if (trace := traces.get(index)) is None:
            sampled.append(SampledResult(result))
            continue
        others = {("baseline", name, BASE_CONFIG): traces.get(i) for name, i in plan.of_baselines.items()}
        if last and last_index in traces:
            others["previous", last.result.triton, result.config] = theirs = traces[last_index]
            change = _against(theirs, trace, last.result.triton, last.result.code_hash, result.native)
            result = replace(result, vs_last_run=change and replace(change, record=last.record))
        result = replace(
            result,
            timing=timing_of(trace, list(traces.values())),
            baselines=tuple(_baseline(name, joint.outcomes[i], traces) for name, i in plan.of_baselines.items()),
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


def _baseline(name: str, outcome: WorkloadResult, traces: dict[int, Trace]) -> Baseline:
    trace = _trace(outcome)
    timing = timing_of(trace, list(traces.values())) if trace else None
    return Baseline(name=name, timing=timing, reason=None if outcome.passed else outcome.first_run.check.reason)


def _vs_older_triton(build: Build, trace: Trace, timed: list[tuple[Build, Trace]]) -> PairedChange | None:
    place = triton_order(build.triton)
    older = [(b, t) for b, t in timed if b.config == build.config and triton_order(b.triton) < place]
    if not older:
        return None
    other, theirs = max(older, key=lambda pair: triton_order(pair[0].triton))
    return _against(theirs, trace, other.triton.name, other.code_hash, build.artifact.native or other.artifact.native)


def _trace(outcome: WorkloadResult) -> Trace | None:
    return outcome.trace if outcome.passed and outcome.trace and outcome.trace.paired else None


def _against(theirs: Trace, ours: Trace, triton: str, code_hash: str | None, native: bool) -> PairedChange | None:
    estimate = paired_change(theirs.paired, ours.paired, native=native)
    return estimate.interval and PairedChange(
        triton=triton,
        code_hash=code_hash or "",
        paired_seconds=timing_of(theirs, []).paired_seconds,
        change=rounded(estimate.change),
        interval=(rounded(estimate.interval[0]), rounded(estimate.interval[1])),
    )


def _doubts(build: Build, result: Result, card: FoundGpu) -> set[Mark]:
    recipe = build.artifact.problem and build.artifact.problem.recipe
    wide = recipe and {view.dtype for view in recipe.inputs} <= WIDE_TYPES
    peak = peak_tflops(card.target.card, 16 if wide else None)
    answers = recipe.answers if recipe else {}
    doubts: dict[Mark, object] = {
        "above_peak": peak and (result.tflops or 0) > peak,
        "other_device": any(getattr(card.target, name, None) != answer for name, answer in answers.items()),
    }
    return {mark for mark, applies in doubts.items() if applies}


def _not_run(build: Build) -> Result:
    return result_of(build, Check("unsupported", "It needs its Triton here, which a bundle does not hold."))
