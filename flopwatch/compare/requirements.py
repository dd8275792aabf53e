"""What --require-check makes of a verdict."""

from dataclasses import replace

from .verdict import Judgement, Verdict


def requiring_check(judgement: Judgement) -> Judgement:
    result = judgement.result
    if (
        judgement.is_problem
        or judgement.verdict is Verdict.IDENTICAL
        or (result.checked and not result.unchecked_configs)
    ):
        return judgement
    note = "It changed and was not checked in full, which --require-check asks for."
    return replace(judgement, verdict=Verdict.INCONCLUSIVE, notes=(note, *judgement.notes))
