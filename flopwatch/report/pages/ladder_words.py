"""What a ladder shows, in sentences."""

from collections.abc import Sequence

from ...core.text import counted
from ...predict.trust import least_change
from ..views.catalogue import parts_of
from ..views.ladder import Basis, Ladder, Rung, gain_over
from ..views.speed import figure, predicted_share_of_peak, share_of_peak, unit_for
from .ladder_cells import TIMES, measured_shares, published_shares, signed

# From this gain on, a speed is given as a multiple.
MULTIPLE_FROM = 0.5


def summary(ladder: Ladder, card: str) -> str:
    """By measurement if there is any, or else by prediction; and then by AMD's account."""
    basis = next((each for each in (Basis.MEASURED, Basis.PREDICTED) if ladder.having(each)), None)
    if basis is None:
        return _published(ladder)
    rungs = [rung for rung in ladder.having(basis) if not rung.is_variant] or ladder.having(basis)
    if not rungs[1:]:
        own = f"{_full_name(rungs[0], parts_of(rungs[0].result.case).kernel)} {_standing(rungs[0], basis, card)}."
    elif ladder.has_versions:
        own = _climb(rungs, basis, card) + _steps(ladder, rungs, basis)
    else:
        own = _spread(rungs, basis, card)
    return f"On the {card}, {own} {_published(ladder)}".strip()


def trust(rungs: Sequence[Rung]) -> str:
    least = _span([least_change(rung.predicted) for rung in rungs if rung.predicted])
    text = (
        f"A prediction is not a measurement. For kernels like these, a predicted gain of under {least} is within the "
        "model's error, and the model does not see what the order of tiles gains in the caches. "
        "A predicted share of the peak assumes the boost clock, which a card at its power cap does not hold. "
        "The predicted gains allow for the cap."
    )
    if known := [abs(rung.model_error) for rung in rungs if rung.model_error is not None]:
        text += f" A GPU has timed {len(known)} of these, and the predicted cycles are up to {max(known):.0%} off."
    return text


def _full_name(rung: Rung, kernel: str) -> str:
    _, _, dtype, shape = parts_of(rung.result.case)
    return f"{kernel} ({dtype}, {shape})" if shape else kernel


def _climb(rungs: Sequence[Rung], basis: Basis, card: str) -> str:
    gains = [(rung, gain) for rung in rungs if (gain := gain_over(rungs[0], rung, basis))]
    fastest = max(gains, key=lambda pair: pair[1].change)[0]
    # The last version stands for those that it cannot be told from.
    level = [pair for pair in gains if (gap := gain_over(fastest, pair[0], basis)) and not gap.is_clear]
    top, total = [(rung, gain) for rung, gain in level if gain.change > 0 or not gain.is_clear][-1]
    if top is rungs[0]:
        return f"no later version beats {_full_name(top, top.name)}, which {_standing(top, basis, card)}."
    if total.change >= MULTIPLE_FROM:
        speed = f"{1 + total.change:.1f}{TIMES} as fast as"
    else:
        speed = f"{total.change:.0%} faster than" if total.is_clear else "about as fast as"
    name = _full_name(top, top.name)
    if basis is Basis.MEASURED:
        return f"{name} is {speed} {rungs[0].name}. It {_standing(top, basis, card)}."
    return f"{name} is predicted to be {speed} {rungs[0].name}, and {_expected(top)}."


def _steps(ladder: Ladder, rungs: Sequence[Rung], basis: Basis) -> str:
    steps = [(gain.change, rung.name) for rung in rungs if (gain := ladder.gain(rung, basis)) and gain.is_clear]
    if not steps:
        return ""
    (loss, loser), (win, winner) = min(steps), max(steps)
    kind = "predicted " * (basis is Basis.PREDICTED)
    largest = f" The largest {kind}step is {winner} ({signed(win)})." if win > 0 and rungs[2:] else ""
    return largest + (f" {loser} is a {kind}step back ({signed(loss)})." if loss < 0 else "")


def _expected(rung: Rung) -> str:
    assert rung.predicted
    share = predicted_share_of_peak(rung.result)
    return (
        f"to reach {share:.0%} of the peak at the boost clock"
        if share
        else f"to take {rung.predicted.cycles:,.0f} cycles"
    )


def _standing(rung: Rung, basis: Basis, card: str) -> str:
    if basis is Basis.PREDICTED:
        return f"is predicted {_expected(rung)}"
    unit, shares = unit_for([rung.result]), " and ".join(measured_shares(rung, card))
    return f"measures {unit.text(rung.result, rung.seconds)}{shares and ': '}{shares}"


def _spread(rungs: Sequence[Rung], basis: Basis, card: str) -> str:
    subject = f"these {counted(len(rungs), 'case')}, which have one version each,"
    if basis is Basis.PREDICTED:
        peak = _span([predicted_share_of_peak(rung.result) for rung in rungs])
        return f"{subject} are predicted{peak and f' to reach {peak} of the peak at the boost clock'}."
    vendor = _span([rung.vendor[1] / rung.seconds for rung in rungs if rung.vendor and rung.seconds])
    peak = _span([share_of_peak(rung.result, rung.seconds, card) for rung in rungs])
    shares = " and ".join(filter(None, [vendor and f"{vendor} of the vendor's speed", peak and f"{peak} of the peak"]))
    return f"{subject} {f'measure {shares}' if shares else 'were timed with no baseline beside them'}."


def _span(shares: Sequence[float | None]) -> str:
    known = sorted(filter(None, shares))
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in known[:1] + known[-1:]))


def _published(ladder: Ladder) -> str:
    found = [(rung, rung.published) for rung in ladder.rungs if rung.published]
    if not found:
        return ""
    rung, top = max(found, key=lambda pair: (pair[1].base or 0, pair[1].best))
    shares, tools = " and ".join(published_shares(rung.result, top)), "" if top.base else " with its scheduler"
    return f"AMD publishes {figure(top.base or top.best)} TFLOPS for its own {rung.name}{tools}: {shares}."
