"""The sentences that say why a verdict is what it is."""

from dataclasses import replace

from ..core.schema import UNSOUND_MARKS, Result
from ..core.text import percent
from ..store.side import Side
from .causes import differences, retuning
from .diff import STAGE_DECIDES, first_stage, opcode_changes
from .power import disagreement
from .together import timings_of
from .verdict import Judgement, Verdict
from .work import work_ratio

OPCODES_NAMED = 4


def explained(judgement: Judgement, floor: float) -> Judgement:
    """With its causes, and with why its two figures differ if they do. It has both sides."""
    old, new = judgement.old, judgement.new
    assert old is not None and new is not None
    stage, timings = first_stage(old.result, new.result), timings_of(old, new)
    is_sound = UNSOUND_MARKS.isdisjoint(old.result.marks + new.result.marks)
    remark = timings and is_sound and disagreement(judgement, *timings, floor, work_ratio(old.result, new.result))
    return replace(
        judgement, stage=stage, causes=_causes(judgement, old, new, stage), alerts=said(remark) + judgement.alerts
    )


def _causes(judgement: Judgement, old: Side, new: Side, stage: str | None) -> tuple[str, ...]:
    of_check = said(check_change(old.result, new.result))
    # Another tile is another kernel, and so explains the other differences.
    tuning = said(retuning(old.result, new.result), _at_same_tuning(old.result, new.result, judgement.change))
    if judgement.verdict is Verdict.UNCHANGED:
        return tuning + of_check
    found = (
        [difference.undone() for difference in differences(new, old)]
        if judgement.verdict is Verdict.FASTER
        else differences(old, new)
    )
    causes = [*tuning, *map(str, found)]
    if not causes and old.loop and new.loop and old.result.code_hash != new.result.code_hash:
        causes.append(_loop_summary(old.loop, new.loop))
    causes += of_check
    if stage and old.result.tuned == new.result.tuned:
        causes.append(stage_sentence(stage))
    elif not stage and old.result.code_hash != new.result.code_hash and old.result.stages and new.result.stages:
        causes.append(
            "The main kernel's code is the same: its arguments, its grid or another step of the launcher changed."
        )
    return tuple(causes)


def _at_same_tuning(old: Result, new: Result, change: float | None) -> str | None:
    """Each side's final also timed the other's pick, if it could."""
    if change is None or old.tuned == new.tuned:
        return None
    if old.tuned in new.runners_up:
        label, ratio = old.tuned, (1 + change) * (1 + new.runners_up[old.tuned])
    elif new.tuned in old.runners_up and old.runners_up[new.tuned] > -1:
        label, ratio = new.tuned, (1 + change) / (1 + old.runners_up[new.tuned])
    else:
        return None
    return f"At the same configuration ({label}), the change is {percent(ratio - 1)}."


def _loop_summary(old: str, new: str) -> str:
    if old == new:
        return "The hot loop has the same instructions in the same order."
    counts = [f"{name} {before} to {after}" for name, before, after in opcode_changes(old, new)[:OPCODES_NAMED]]
    return (
        f"In the hot loop: {', '.join(counts)}." if counts else "The hot loop was rescheduled, with the same opcodes."
    )


def check_change(old: Result, new: Result) -> str | None:
    changed = old.check_hash and new.check_hash and old.check_hash != new.check_hash
    return "The case's inputs, reference, tolerance or check changed." if changed else None


def stage_sentence(stage: str) -> str:
    return f"The first compiler stage whose output differs is {stage}: {STAGE_DECIDES[stage]}."


def said(*sentences: object) -> tuple[str, ...]:
    return tuple(sentence for sentence in sentences if sentence and isinstance(sentence, str))
