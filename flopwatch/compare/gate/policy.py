"""Which verdicts count against a change."""

from collections.abc import Sequence
from dataclasses import replace

from ...store.triage import REMOVED, Triage
from ..verdict import Judgement, Verdict
from .obstacles import SUBJECT, Obstacle

ACCEPTABLE = (Verdict.SLOWER, Verdict.SUSPECT, Verdict.MISSING, Verdict.INCONCLUSIVE)


def for_the_gate(judgement: Judgement, triage: Triage, require_gpu: bool) -> Judgement:
    was = judgement.old.result.status if judgement.old else None
    if judgement.verdict in (Verdict.WRONG, Verdict.FAILED) and was == judgement.verdict:
        return replace(judgement, excuse=f"It is {was} at the base too.")
    if require_gpu and judgement.verdict is Verdict.CHANGED and judgement.result.checked != "gpu":
        note = f"It changed and was not timed: --require-gpu needs a {judgement.result.target} GPU here."
        judgement = replace(judgement, verdict=Verdict.INCONCLUSIVE, notes=(note, *judgement.notes))
    standing = triage.standing([judgement.result.case], [code_of(judgement)])
    if judgement.verdict in ACCEPTABLE and standing.accepted:
        return replace(judgement, excuse=" ".join(["It was accepted.", *standing.notes]))
    return judgement


def obstructed(judgement: Judgement, obstacles: Sequence[Obstacle], triage: Triage) -> Judgement:
    result = judgement.result
    for obstacle in obstacles:
        if obstacle.series is None or (result.case, result.target, result.config) in obstacle.series:
            if is_accepted(obstacle, triage):
                judgement = replace(judgement, notes=(*judgement.notes, f"This was accepted: {obstacle.reason}"))
            else:
                judgement = judgement.in_doubt(obstacle.reason)
    return judgement


def is_accepted(obstacle: Obstacle, triage: Triage) -> bool:
    return triage.standing([SUBJECT], [obstacle.at]).accepted


def code_of(judgement: Judgement) -> str:
    """An acceptance holds for this code alone, so that it hides no later loss."""
    result = judgement.result
    return REMOVED if judgement.verdict is Verdict.MISSING else result.code_hash or result.source_hash or REMOVED
