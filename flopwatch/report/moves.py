"""What moving from one Triton to another does, in sentences: overall, then the worst cases and the best one."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from ..compare.moves import Move
from ..compare.verdict import Judgement, Verdict, worst_first
from ..core.schema import BASE_CONFIG
from ..core.text import counted, percent, percent_range, short
from .verdicts import census

CASES_TOLD = 3
CAUSES_TOLD = 3
FAULTS = {Verdict.WRONG: "gives wrong results", Verdict.FAILED: "fails", Verdict.MISSING: "is not supported"}


def title(move: Move) -> str:
    return f"Moving from Triton {short(move.old.name)} to {short(move.new.name)} on {move.target}"


def overall(move: Move) -> Iterator[str]:
    """Measured and predicted changes never share a mean."""
    measured = [each.change for each in move.judgements if each.change is not None]
    predicted = [p.size for each in move.judgements if each.change is None and (p := each.predicted)]
    for kind, changes in (("Measured", measured), ("Predicted, not measured", predicted)):
        if changes:
            mean = percent(geometric_mean([1 + change for change in changes]) - 1)
            cases = " on average" * (len(changes) > 1) + f" in {counted(len(changes), 'case')}"
            yield f"{kind}: throughput changes by {mean}{cases} whose code changed."
    yield f"Verdicts: {census(move.judgements, move.unsupported)}."
    verdicts = {each.verdict for each in move.judgements}
    if verdicts == {Verdict.IDENTICAL}:
        yield "Both Tritons give the same machine code, so nothing changes."
    elif not (measured or predicted) and verdicts & {Verdict.SUSPECT, Verdict.CHANGED}:
        yield "Nothing was measured or predicted, so the size of the change is not known."
    elif (measured or predicted) and Verdict.INCONCLUSIVE not in verdicts and not told(move.judgements):
        yield "None of these changes is large enough to count."
    if (untold := sum(each.is_problem for each in move.judgements) - CASES_TOLD) > 0:
        yield f"The {CASES_TOLD} worst cases follow. `flopwatch compare` also explains the other {untold}."


def told(judgements: Sequence[Judgement]) -> list[Judgement]:
    """The worst problems, what is mended, and the largest gain that counts."""
    problems = [each for each in worst_first(judgements) if each.is_problem]
    mended, gains = list(filter(_is_mended, judgements)), sorted(filter(_gain, judgements), key=_gain)
    return problems[:CASES_TOLD] + mended[:CASES_TOLD] + gains[-1:]


def fate(judgement: Judgement) -> str:
    """Such as "gemm is predicted to lose 22.7% in throughput"."""
    result = judgement.result
    return result.case + f" with {result.config}" * (result.config != BASE_CONFIG) + f" {_fate(judgement)}."


def likeliest_causes(judgement: Judgement) -> Sequence[str]:
    return judgement.causes[:CAUSES_TOLD]


def _gain(judgement: Judgement) -> float:
    """0 unless it is beyond the noise, or beyond the model's error."""
    if judgement.change is not None:
        return judgement.change if judgement.verdict is Verdict.FASTER else 0
    predicted = judgement.predicted
    return predicted.size if predicted and predicted.is_gain and not judgement.is_problem else 0


def _is_mended(judgement: Judgement) -> bool:
    was_broken = judgement.old and judgement.old.result.status in ("wrong", "failed")
    return bool(was_broken and judgement.verdict is Verdict.CHANGED and judgement.result.checked)


def _fate(judgement: Judgement) -> str:
    change, predicted = judgement.change, judgement.predicted
    if _is_mended(judgement):
        return "is mended"
    if judgement.verdict in FAULTS:
        is_no_news = judgement.old and judgement.old.result.status == judgement.verdict
        return f"{FAULTS[judgement.verdict]} under {'both Tritons' if is_no_news else 'the new Triton'}"
    if change is not None:
        interval = f", with a 99% interval of {percent_range(judgement.interval)}" * bool(judgement.interval)
        return f"was measured to {_direction(change)} in {judgement.figure} throughput{interval}"
    if predicted and (predicted.is_gain or predicted.is_loss):
        return f"is predicted to {_direction(predicted.size)} in throughput"
    doubt = f". The predicted change, {percent(predicted.size)}, is within the model's error" if predicted else ""
    return f"is suspect by its machine code alone{doubt}"


def _direction(change: float) -> str:
    return f"{'gain' if change > 0 else 'lose'} {abs(change):.1%}"
