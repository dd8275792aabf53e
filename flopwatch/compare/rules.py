"""The one rule that turns two results into a verdict. compare, gate, bisect, changes and the dashboard ask here."""

from dataclasses import dataclass, replace

from ..core.metrics import METRICS
from ..core.schema import UNSOUND_MARKS, Figure, Result
from ..core.settings import DEFAULT_FLOOR
from ..measure.stats import Estimate, paired_change
from ..store.names import is_same_card
from ..store.side import Side
from .causes import differences
from .diff import STAGE_DECIDES, first_stage, opcode_changes
from .precision import precision_changes
from .verdict import Judgement, Verdict

# The same binary on the same GPU has differed by this much between two runs.
BETWEEN_RUNS = 0.05
OPCODES_NAMED = 4


def decide(estimate: Estimate, floor: float = DEFAULT_FLOOR) -> Verdict:
    """A change counts when it reaches the floor and is surely more than half of it."""
    if estimate.interval is None:
        return Verdict.INCONCLUSIVE
    low, high = estimate.interval
    if estimate.change <= -floor and high < -floor / 2:
        return Verdict.SLOWER
    if estimate.change >= floor and low > floor / 2:
        return Verdict.FASTER
    return Verdict.UNCHANGED if -floor < low and high < floor else Verdict.INCONCLUSIVE


@dataclass(frozen=True)
class Rules:
    floor: float = DEFAULT_FLOOR
    # How many verdicts share the error rate.
    comparisons: int = 1
    figure: Figure = Figure.PAIRED

    def judge(self, old: Side | None, new: Side | None) -> Judgement | None:
        """None if the case applies to neither side."""
        judgement = self._verdict(old, new)
        return replace(judgement, alerts=_alerts(old.result, new.result)) if judgement and old and new else judgement

    def _verdict(self, old: Side | None, new: Side | None) -> Judgement | None:
        before, after = (side.result if side and _applies(side.result) else None for side in (old, new))
        if new is None or after is None:
            reason = new.result.reason if new else "It is gone from the suite."
            return Judgement(Verdict.MISSING, old, new, causes=_said(reason)) if before else None
        if after.status in ("wrong", "failed"):
            return _broken(old, new)
        if before is None:
            return Judgement(Verdict.NEW, old, new, notes=_said(after.checked is None and after.reason))
        if before.status in ("wrong", "failed"):
            now = "is not now" if after.checked or not before.code_hash else "was not checked now"
            causes = _said(f"It was {before.status} before, and {now}.", _check_change(before, after))
            return Judgement(Verdict.CHANGED, old, new, causes=causes)
        assert old is not None
        if after.code_hash and (before.code_hash, before.check_hash) == (after.code_hash, after.check_hash):
            return Judgement(Verdict.IDENTICAL, old, new)
        judgement = self._by_time(old, new) or _by_signals(old, new)
        stage = first_stage(before, after)
        return replace(judgement, stage=stage, causes=causes_of(judgement.verdict, old, new, stage))

    def _by_time(self, old: Side, new: Side) -> Judgement | None:
        if not (old.result.timing and new.result.timing) or _incomparable(old, new):
            return None
        estimate, notes = self._paired(old, new), []
        if estimate is None:
            estimate, notes = _apart(old.result, new.result), ["They were not timed together, so the interval is wide."]
        if estimate is None:
            return None
        if (work := _work_ratio(old.result, new.result)) != 1:
            estimate = _scaled(estimate, work, work)
            notes.append(f"The case now does {work:.3g} times the work, which the change allows for.")
        verdict = decide(estimate, self.floor if new.result.floor is None else new.result.floor)
        if doubts := UNSOUND_MARKS.intersection(old.result.marks + new.result.marks):
            verdict = Verdict.INCONCLUSIVE
            notes.append(f"The GPU was {' and '.join(sorted(doubts))}. Try again when it is idle.")
        elif verdict is Verdict.INCONCLUSIVE and not notes:
            notes.append("The budget ended before the interval decided. Raise --budget or --floor.")
        return Judgement(verdict, old, new, estimate.change, estimate.interval, notes=tuple(notes))

    def _paired(self, old: Side, new: Side) -> Estimate | None:
        if old.record != new.record or not (old.samples and new.samples):
            return None
        before, after = (getattr(side.samples, self.figure.value) for side in (old, new))
        native = old.result.native or new.result.native
        if not before or len(before) != len(after) or min(before + after) <= 0:
            return None
        return paired_change(before, after, comparisons=self.comparisons, native=native)


def _applies(result: Result) -> bool:
    """A launcher that needs a GPU to be known at all still applies where there is none."""
    return result.status != "unsupported" or result.native


def _broken(old: Side | None, new: Side) -> Judgement:
    after, before = new.result, old.result if old else None
    # Another autotune configuration is other code from the first stage on.
    stage = first_stage(before, after) if before and before.tuned == after.tuned else None
    causes = _said(
        after.reason,
        after.tuned and after.tuned not in (after.reason or "") and f"The autotune configuration is {after.tuned}.",
        before and _state_of_old(before, after),
        before and _check_change(before, after),
        stage and _stage_sentence(stage),
    )
    return Judgement(Verdict(after.status), old, new, causes=causes, stage=stage)


def _state_of_old(old: Result, new: Result) -> str:
    if old.status == "ok":
        return f"The old side builds, and {'passes its check' if old.checked else 'was not checked'}."
    state = {"wrong": "is wrong", "failed": "fails", "unsupported": "is unsupported"}[old.status]
    where = f", with {old.tuned}" if old.tuned and old.tuned != new.tuned else ""
    return f"The old side {state}{' too' * (old.status == new.status)}{where}."


def _check_change(old: Result, new: Result) -> str | None:
    changed = old.check_hash and new.check_hash and old.check_hash != new.check_hash
    return "The case's inputs, reference, tolerance or check changed." if changed else None


def _stage_sentence(stage: str) -> str:
    return f"The first compiler stage whose output differs is {stage}: {STAGE_DECIDES[stage]}."


def _alerts(old: Result, new: Result) -> tuple[str, ...]:
    values = ((metric, metric.of(old), metric.of(new)) for metric in METRICS.values())
    return precision_changes(old, new) + tuple(
        metric.describe_change(before, after)
        for metric, before, after in values
        if before is not None and after is not None and metric.alerts(before, after)
    )


def _incomparable(old: Side, new: Side) -> str | None:
    card = () if is_same_card(old.machine, new.machine) else ("gpu",)
    for field in (*card, "processors", "stand_in"):
        if (before := getattr(old.machine, field)) != (after := getattr(new.machine, field)):
            return f"Their times are not comparable: {field} is {before} for one and {after} for the other."
    return None


def _apart(old: Result, new: Result) -> Estimate | None:
    if not (old.timing and new.timing and old.seconds and new.seconds):
        return None
    old_low, old_high = old.timing.interval or (old.seconds, old.seconds)
    new_low, new_high = new.timing.interval or (new.seconds, new.seconds)
    estimate = Estimate(old.seconds / new.seconds - 1, (old_low / new_high - 1, old_high / new_low - 1))
    return replace(estimate, interval=_scaled(estimate, 1 / (1 + BETWEEN_RUNS), 1 + BETWEEN_RUNS).interval)


def _work_ratio(old: Result, new: Result) -> float:
    """A count of operations or bytes that changed while the inputs did not is a corrected formula, not other work."""
    if old.inputs_hash and new.inputs_hash:
        other_inputs = old.inputs_hash != new.inputs_hash
    else:
        other_inputs = old.check_hash != new.check_hash and old.tensor_bytes != new.tensor_bytes
    counts = ((old.flops, new.flops), (old.bytes_moved, new.bytes_moved))
    return next((after / before for before, after in counts if before and after and other_inputs), 1)


def _scaled(estimate: Estimate, low: float, high: float) -> Estimate:
    interval = estimate.interval and ((1 + estimate.interval[0]) * low - 1, (1 + estimate.interval[1]) * high - 1)
    return Estimate((1 + estimate.change) * low - 1, interval)


def _by_signals(old: Side, new: Side) -> Judgement:
    verdict = Verdict.SUSPECT if any(difference.costly for difference in differences(old, new)) else Verdict.CHANGED
    both_timed = old.result.timing and new.result.timing
    notes = _said(both_timed and _incomparable(old, new), new.result.checked is None and new.result.reason)
    return Judgement(verdict, old, new, notes=notes + _said(new.result.doubt_of_signals))


def causes_of(verdict: Verdict, old: Side, new: Side, stage: str | None) -> tuple[str, ...]:
    check_change = _said(_check_change(old.result, new.result))
    if verdict is Verdict.UNCHANGED:
        return check_change
    found = (
        [difference.undone() for difference in differences(new, old)]
        if verdict is Verdict.FASTER
        else differences(old, new)
    )
    causes = list(map(str, found))
    if not causes and old.loop and new.loop and old.result.code_hash != new.result.code_hash:
        causes.append(_loop_summary(old.loop, new.loop))
    causes += check_change
    if stage and old.result.tuned == new.result.tuned:
        causes.append(_stage_sentence(stage))
    elif not stage and old.result.code_hash != new.result.code_hash and old.result.stages and new.result.stages:
        causes.append(
            "The main kernel's code is the same: its arguments, its grid or another step of the launcher changed."
        )
    return tuple(causes)


def _loop_summary(old: str, new: str) -> str:
    if old == new:
        return "The hot loop has the same instructions in the same order."
    counts = [f"{name} {before} to {after}" for name, before, after in opcode_changes(old, new)[:OPCODES_NAMED]]
    return (
        f"In the hot loop: {', '.join(counts)}." if counts else "The hot loop was rescheduled, with the same opcodes."
    )


def _said(*sentences: object) -> tuple[str, ...]:
    return tuple(sentence for sentence in sentences if sentence and isinstance(sentence, str))
