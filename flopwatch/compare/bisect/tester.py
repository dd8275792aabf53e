"""Tests candidates for one symptom, each new binary once. A journal lets an interrupted bisection resume."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from ...build.builds import Build
from ...core import cache
from ...core.agreement import Agreement
from ...core.errors import log
from ...core.files import digest_of
from ...core.schema import UNSOUND_MARKS, Figure, TritonInfo
from ...core.text import percent, short
from ...measure.goal import ForVerdict
from ...measure.weighing import floor_of
from ...pipeline import Pipeline
from ...pipeline.journal import JOURNAL_SECTION
from ...predict import MODEL
from ...predict.trust import LEAST_CHANGE
from ...store.side import Side
from ...tritons import Unbuildable
from ..causes import differences
from ..explanation import explained
from ..outputs import Rivals, agreements_of, with_agreement
from ..predictions import predicted_change
from ..rules import Rules
from ..verdict import Judgement, Verdict
from .lines import Line
from .search import Boundary

# A second boundary is searched for if it is this much of the whole loss.
LEAST_SHARE = 0.2


class Probe(msgspec.Struct, frozen=True):
    """What one candidate showed."""

    triton: TritonInfo | None = None
    side: Side | None = None
    # Its throughput against the good end's, as a fraction.
    change: float | None = None
    # Why it tells nothing.
    skipped: str | None = None
    # Which figure the change is, and both figures.
    figure: Figure | None = None
    paired_change: float | None = 0.0
    sustained_change: float | None = 0.0
    # Of its outputs with the good end's.
    agreement: Agreement | None = None

    @property
    def outputs_differ(self) -> bool:
        return bool(self.agreement and self.agreement.difference)

    @classmethod
    def timed(cls, triton: TritonInfo, judgement: Judgement) -> "Probe":
        both = judgement.paired_change, judgement.sustained_change
        return cls(triton, judgement.new, judgement.change, None, judgement.figure, *both, judgement.agreement)


@dataclass
class Tester:
    """The symptom is the verdict of the bad end against the good."""

    pipeline: Pipeline
    build: Callable[[str], Build]
    goal: ForVerdict
    good: Build
    bad: Build

    def begin(self, line: Line, ends: Judgement, scope: object) -> None:
        self.symptom, self.rules = ends.verdict, Rules(self.goal.floor, figure=self.goal.figure)
        self.holds_outputs, self._good_side = ends.outputs_differ, ends.old
        assert ends.old is not None and ends.new is not None
        is_costly = any(difference.costly for difference in differences(ends.old, ends.new))
        self.follows_prediction = self.symptom is Verdict.SUSPECT and not is_costly
        # Candidates are read in the autotune configurations in which the ends were.
        self._tuned = ends.new.result.tuned if ends.old.result.tuned == ends.new.result.tuned else None
        hashes = [(build.code_hash, build.check_hash, build.triton.id) for build in (self.good, self.bad)]
        self._journal = digest_of(
            line.specs, self.bad.series, hashes, self.symptom, self.goal, self.pipeline.machine, MODEL, scope
        )
        self.probes = cache.recall(JOURNAL_SECTION, self._journal, dict[str, Probe]) or {}
        if self.probes:
            log.info("Going on with an interrupted bisection, which had tried %d Tritons.", len(self.probes))
        self._builds = {line.specs[0]: self.good, line.specs[-1]: self.bad}
        self.probes.setdefault(line.specs[0], Probe(self.good.triton, ends.old, 0.0))
        self.probes.setdefault(line.specs[-1], Probe.timed(self.bad.triton, ends))
        floor = floor_of(self.goal.floor, self.bad.case.floor, self.bad.artifact.native)
        whole = self.loss(line.specs[0], line.specs[-1])
        is_sized = self.symptom is Verdict.SLOWER or self.follows_prediction
        self.least = max(floor, LEAST_CHANGE * self.follows_prediction, LEAST_SHARE * whole) if is_sized else 1
        # A commit that holds less of the loss than this is one of many, and is not blamed.
        self.smallest = min(self.least, whole / 2) if is_sized else -math.inf

    def finish(self) -> None:
        cache.forget(JOURNAL_SECTION, self._journal)

    @property
    def timed(self) -> int:
        results = [probe.side.result for probe in self.probes.values() if probe.side and probe.side.result.timing]
        return len({result.code_hash or result.triton for result in results})

    def built(self, spec: str) -> Build:
        if spec not in self._builds:
            self._builds[spec] = self.build(spec)
        return self._builds[spec]

    def test(self, spec: str) -> bool:
        if spec not in self.probes:
            probe = self.probes[spec] = self._probe(spec)
            cache.remember(JOURNAL_SECTION, self._journal, self.probes)
            status = "other outputs" if probe.outputs_differ else probe.side.result.status if probe.side else ""
            log.info(
                "%s: %s", short(spec), f"skipped. {probe.skipped}" if probe.skipped else percent(probe.change) or status
            )
        return self.probes[spec].skipped is None

    def loss(self, before: str, after: str) -> float:
        old, new = self.probes[before], self.probes[after]
        assert old.side is not None and new.side is not None
        if self.symptom is Verdict.SLOWER:
            return math.log1p(old.change or 0) - math.log1p(new.change or 0)
        if self.symptom is Verdict.SUSPECT:
            predicted = predicted_change(old.side.result, new.side.result)
            if self.follows_prediction:
                return -math.log1p(predicted.size) if predicted else 0
            # Short of a costly difference or a predicted loss, the half in which more has changed is the likelier.
            differs = old.side.result.code_hash != new.side.result.code_hash
            weights = (1 if difference.costly else 0.01 for difference in differences(old.side, new.side))
            return sum(weights) + bool(predicted and predicted.is_loss) + 0.001 * differs
        if self.holds_outputs:
            return new.outputs_differ - old.outputs_differ
        return (new.side.result.status == self.symptom) - (old.side.result.status == self.symptom)

    def judge(self, boundary: Boundary) -> Judgement:
        old, new = self.probes[boundary.last_good], self.probes[boundary.suspects[-1]]
        assert old.side is not None and new.side is not None
        untimed = [
            replace(side, result=msgspec.structs.replace(side.result, timing=None)) for side in (old.side, new.side)
        ]
        judgement = self.rules.judge(*untimed)
        assert judgement is not None
        if self.holds_outputs:
            notes = ("The old side whose outputs it was held against is the good end.",)
            return with_agreement(replace(judgement, notes=notes), new.agreement)
        if self.symptom is not Verdict.SLOWER:
            return judgement
        slower = replace(
            judgement,
            verdict=Verdict.SLOWER,
            change=_between(old.change, new.change),
            figure=new.figure,
            paired_change=_between(old.paired_change, new.paired_change),
            sustained_change=_between(old.sustained_change, new.sustained_change),
            notes=(),
        )
        return explained(replace(slower, old=old.side, new=new.side), self.goal.floor)

    def _probe(self, spec: str) -> Probe:
        try:
            build = self.built(spec)
        except Unbuildable as error:
            return Probe(skipped=str(error).partition("\n")[0])
        for known in self.probes.values():
            if known.side and build.code_hash and known.side.result.code_hash == build.code_hash:
                return msgspec.structs.replace(known, triton=build.triton)
        if self.symptom is Verdict.SLOWER:
            old, side = self.pipeline.evaluate([self.good, build], self.goal).sides
            judgement = self.rules.judge(old, side)
            if judgement and judgement.change is not None and UNSOUND_MARKS.isdisjoint(side.result.marks):
                return Probe.timed(build.triton, judgement)
        elif self.symptom is Verdict.SUSPECT:
            side = self.pipeline.predict(self.pipeline.describe([build])).side_tuned_as(0, self._tuned)
        else:
            (side,) = self.pipeline.evaluate([build], self.goal).sides
        if self.holds_outputs:
            return self._held(build, side)
        return Probe(build.triton, side, skipped=self._why_useless(side))

    def _held(self, build: Build, side: Side) -> Probe:
        assert self._good_side is not None
        (agreement,) = agreements_of(self.pipeline, [Rivals(self.good, build, self._good_side.result, side.result)])
        if agreement is None:
            return Probe(build.triton, side, skipped=f"The case is {side.result.status} there. {side.result.reason}")
        tells = agreement.difference or not agreement.obstacle
        skipped = None if tells else f"Its outputs could not be compared: {agreement.obstacle}."
        return Probe(build.triton, side, skipped=skipped, agreement=agreement)

    def _why_useless(self, side: Side) -> str | None:
        result = side.result
        if result.status not in ("ok", self.symptom):
            return f"The case is {result.status} there. {result.reason}"
        if self.follows_prediction and self._good_side and not predicted_change(self._good_side.result, result):
            return result.not_predicted or "It has no prediction."
        if self.symptom is Verdict.WRONG and result.checked is None:
            return result.reason
        return "It could not be timed soundly." if self.symptom is Verdict.SLOWER else None


def _between(old: float | None, new: float | None) -> float | None:
    """From two changes against the good end, the change from one to the other."""
    return None if old is None or new is None else (1 + new) / (1 + old) - 1
