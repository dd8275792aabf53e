"""One case on the GPU: its builds, their baselines and the last run's binaries, in the same rounds."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..check.outcome import Check
from ..measure.contender import Card, Contender
from ..measure.goal import Decision, Goal
from ..measure.protocol import Session, Trace
from ..measure.runner import Contest, Outcome, Runner
from ..schema import BASE_CONFIG, Baseline, Mark, Previous, Result
from ..stats import paired_change
from ..store.order import triton_order
from ..targets import peak_tflops
from .builder import load_artifact
from .builds import Build
from .results import Finding, picks_labelled, result_of, rounded, samples_of, timing_of

WIDE_TYPES = {"float16", "bfloat16", "float32"}


class Earlier(NamedTuple):
    """The last timed result of a series."""

    record: str
    result: Result


class Lineup:
    """Who takes part. Each list gives, for a build or a baseline, the index of the contender that stands for it."""

    def __init__(self, builds: Sequence[Build], goal: Goal, earlier: Sequence[Earlier | None]) -> None:
        self.builds = builds
        self.contenders: list[Contender] = []
        self.of_builds: list[int | None] = []
        shortcut = not isinstance(goal, Decision) or goal.shortcut
        for build in builds:
            twins = (index for other, index in zip(builds, self.of_builds, strict=False) if build.same_as(other))
            twin = next(twins, None) if shortcut else None
            self.of_builds.append(self._add(self._kernel(build)) if twin is None and _can_run(build) else twin)
        self.kernels = len(self.contenders)

        newest = builds[-1]
        names = () if isinstance(goal, Decision) else newest.case.baselines
        self.of_baselines = {
            name: self._add(Contender(newest.suite, newest.case.name, baseline=name)) for name in names
        }
        self.sustained = len(self.contenders)
        self.of_earlier = [each and self._previous(each.result) for each in earlier]

    def _kernel(self, build: Build) -> Contender:
        # Sides whose inputs are equal also share the buffers, wherever their suites lie.
        twins = [other for other in self.builds if build.check_hash and other.check_hash == build.check_hash]
        if not build.artifact.native:
            return Contender(twins[-1].suite, build.case.name, build.artifact)
        environment, plugins = build.environment or {}, build.config.plugins
        return Contender(build.suite, build.case.name, build.artifact, environment=environment, plugins=plugins)

    def _previous(self, result: Result) -> int | None:
        artifact = load_artifact(result.artifact) if result.artifact else None
        if not artifact or (picks := picks_labelled(artifact, result.tuned)) is None:
            return None
        for build, index in zip(self.builds, self.of_builds, strict=True):
            if build.code_hash == result.code_hash and not picks:
                return index
        contender = Contender(self.builds[-1].suite, result.case, artifact, picks=picks)
        return self.contenders.index(contender) if contender in self.contenders else self._add(contender)

    def _add(self, contender: Contender) -> int:
        self.contenders.append(contender)
        return len(self.contenders) - 1


def time_case(runner: Runner, builds: Sequence[Build], goal: Goal, earlier: Sequence[Earlier | None]) -> list[Finding]:
    """A finding for each build. `earlier` is aligned with the builds."""
    lineup = Lineup(builds, goal, earlier)
    if not lineup.kernels:
        return [Finding(_not_run(build)) for build in builds]

    def measure(session: Session, alive: list[int]) -> None:
        kernels = sum(index < lineup.kernels for index in alive)
        if kernels > 1 or not isinstance(goal, Decision):
            sustained = [side for side, index in enumerate(alive) if index < lineup.sustained]
            goal.measure(session, kernels, sustained, builds[-1].case.floor)

    contest = runner.contest(lineup.contenders, lineup.kernels, measure)
    assert runner.card is not None
    return _findings(lineup, contest, earlier, runner.card)


def _findings(lineup: Lineup, contest: Contest, earlier: Sequence[Earlier | None], card: Card) -> list[Finding]:
    traces = {index: trace for index, outcome in enumerate(contest.outcomes) if (trace := _trace(outcome))}
    timed = [(build, traces[i]) for build, i in zip(lineup.builds, lineup.of_builds, strict=True) if i in traces]
    findings, filed = [], set[tuple[str, str, str]]()
    for build, index, last, last_index in zip(lineup.builds, lineup.of_builds, earlier, lineup.of_earlier, strict=True):
        if index is None:
            findings.append(Finding(_not_run(build)))
            continue
        trial = contest.outcomes[index].trial
        result = result_of(build, trial.check, trial.picks)
        if (trace := traces.get(index)) is None:
            findings.append(Finding(result))
            continue
        others = {("baseline", name, BASE_CONFIG): traces.get(i) for name, i in lineup.of_baselines.items()}
        if last and last_index in traces:
            others["previous", last.result.triton, result.config] = theirs = traces[last_index]
            previous = _against(theirs, trace, last.result.triton, last.result.code_hash, result.native)
            result = replace(result, previous=previous and replace(previous, record=last.record))
        result = replace(
            result,
            timing=timing_of(trace, list(traces.values())),
            baselines=tuple(_baseline(name, contest.outcomes[i], traces) for name, i in lineup.of_baselines.items()),
            preceding=_preceding(build, trace, timed),
            gpu_seconds=round(contest.gpu_seconds / len(timed), 3),
        )
        result = replace(result, marks=tuple(sorted(contest.marks | _doubts(build, result, card))))
        shared = tuple(
            replace(samples_of(result, other), role=key[0], side=key[1], config=key[2])
            for key, other in others.items()
            if other and key not in filed
        )
        filed |= others.keys()
        findings.append(Finding(result, samples_of(result, trace), shared))
    return findings


def _baseline(name: str, outcome: Outcome, traces: dict[int, Trace]) -> Baseline:
    trace = _trace(outcome)
    timing = timing_of(trace, list(traces.values())) if trace else None
    return Baseline(name=name, timing=timing, reason=outcome.trial.check.reason)


def _preceding(build: Build, trace: Trace, timed: list[tuple[Build, Trace]]) -> Previous | None:
    place = triton_order(build.triton)
    older = [(b, t) for b, t in timed if b.config == build.config and triton_order(b.triton) < place]
    if not older:
        return None
    other, theirs = max(older, key=lambda pair: triton_order(pair[0].triton))
    return _against(theirs, trace, other.triton.name, other.code_hash, build.artifact.native or other.artifact.native)


def _trace(outcome: Outcome) -> Trace | None:
    return outcome.trace if outcome.passed and outcome.trace and outcome.trace.paired else None


def _against(theirs: Trace, ours: Trace, triton: str, code_hash: str | None, native: bool) -> Previous | None:
    estimate = paired_change(theirs.paired, ours.paired, native=native)
    return estimate.interval and Previous(
        triton=triton,
        code_hash=code_hash or "",
        paired_seconds=timing_of(theirs, []).paired_seconds,
        change=rounded(estimate.change),
        interval=(rounded(estimate.interval[0]), rounded(estimate.interval[1])),
    )


def _doubts(build: Build, result: Result, card: Card) -> set[Mark]:
    recipe = build.artifact.problem and build.artifact.problem.recipe
    wide = recipe and {view.dtype for view in recipe.inputs} <= WIDE_TYPES
    peak = peak_tflops(card.target.card, 16 if wide else None)
    answers = recipe.answers if recipe else {}
    doubts: dict[Mark, object] = {
        "above_peak": peak and (result.tflops or 0) > peak,
        "other_device": any(getattr(card.target, name, None) != answer for name, answer in answers.items()),
    }
    return {mark for mark, applies in doubts.items() if applies}


def _can_run(build: Build) -> bool:
    return build.artifact.status == "ok" and not (build.artifact.native and build.environment is None)


def _not_run(build: Build) -> Result:
    return result_of(build, Check("unsupported", "It needs its Triton here, which a bundle does not hold."))
