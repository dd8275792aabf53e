"""A ladder's table, with a column for each basis."""

from ...core.schema import Result
from ...core.text import counted
from ..views.ladder import Basis, Ladder, Rung
from ..views.links import history_link, link
from ..views.published import Publication
from ..views.speed import SpeedUnit, figure, predicted_share_of_peak, share_of_peak, unit_for
from .blocks import Cell, Rows
from .shortfalls import FAULTS

SHOWN_RUNGS = 12
TIMES = "\N{MULTIPLICATION SIGN}"


def rungs_table(ladder: Ladder, gpu: str, triton: str) -> Rows:
    bases = [basis for basis in Basis if basis is Basis.MEASURED or ladder.having(basis)]
    rows = [
        [_name(rung, triton), *(cell_of(ladder, rung, basis, gpu, triton) for basis in bases), _code(rung, triton)]
        for rung in ladder.rungs
    ]
    return Rows(["Version" if ladder.has_versions else "Case", *map(str, bases), "Code"], rows, SHOWN_RUNGS)


def cell_of(ladder: Ladder, rung: Rung, basis: Basis, gpu: str, triton: str) -> Cell:
    if not rung.has(basis):
        return _lacking(rung.result, basis)
    if basis is Basis.MEASURED:
        (text, remarks), address = _measured(rung, gpu), history_link(rung.series, triton)
    elif basis is Basis.PREDICTED:
        (text, remarks), address = _predicted(rung), code_link(rung.series, triton)
    else:
        (text, remarks), address = _published(rung), rung.published.source if rung.published else ""
    if gain := ladder.gain(rung, basis):
        is_next = ladder.rungs.index(gain.over) + 1 == ladder.rungs.index(rung)
        text += f" ({signed(gain.change)} speed{'' if is_next else f' over {gain.over.name}'})"
        if basis is Basis.PREDICTED and not gain.is_clear:
            remarks.append("the gain is within the model's error")
    return Cell(text, address, remark="; ".join(remarks))


def code_link(series: str, triton: str) -> str:
    return link("code-health", {"series": series, "new": triton})


def signed(change: float) -> str:
    return f"{change:+.0%}" if abs(change) >= 0.005 else "\N{PLUS-MINUS SIGN}0%"


def measured_shares(rung: Rung, gpu: str) -> list[str]:
    shares = [f"{rung.vendor[1] / rung.seconds:.0%} of {rung.vendor[0]}"] if rung.vendor and rung.seconds else []
    return shares + ([f"{share:.0%} of the peak"] if (share := share_of_peak(rung.result, rung.seconds, gpu)) else [])


def published_shares(result: Result, published: Publication) -> list[str]:
    wholes = {published.vendor: published.vendor_tflops, "the peak": SpeedUnit.TFLOPS.peak(result, published.gpu)}
    return [f"{(published.base or published.best) / whole:.0%} of {name}" for name, whole in wholes.items() if whole]


def _name(rung: Rung, triton: str) -> Cell:
    result, address = rung.result, history_link(rung.series, triton)
    if result.status in FAULTS:
        return Cell(rung.name, address, "bad", remark=result.reason or "")
    remarks = ["side variant"] * rung.is_variant + ["not checked"] * (not result.checked)
    return Cell(rung.name, address, remark="; ".join(remarks))


def _lacking(result: Result, basis: Basis) -> Cell:
    if basis is Basis.PUBLISHED:
        return Cell("none", tone="quiet")
    if result.status in FAULTS:
        return Cell(FAULTS[result.status], tone="bad")
    if basis is Basis.MEASURED:
        return Cell("not timed", tone="quiet")
    return Cell("not predicted", tone="quiet", remark=result.not_predicted or "")


def _measured(rung: Rung, gpu: str) -> tuple[str, list[str]]:
    result, unit, remarks = rung.result, unit_for([rung.result]), measured_shares(rung, gpu)
    if result.marks:
        remarks.append(f"marked {', '.join(result.marks)}")
    return unit.text(result, rung.seconds), remarks


def _predicted(rung: Rung) -> tuple[str, list[str]]:
    assert rung.predicted
    remarks = []
    if share := predicted_share_of_peak(rung.result):
        remarks.append(f"{share:.0%} of the peak at boost")
    if efficiency := rung.predicted.mfma_efficiency:
        remarks.append(f"MFMA efficiency {efficiency:.0%}")
    if rung.model_error is not None:
        remarks.append(f"{signed(rung.model_error)} against the measured cycles")
    return f"{rung.predicted.cycles:,.0f} cycles", remarks


def _published(rung: Rung) -> tuple[str, list[str]]:
    published = rung.published
    assert published
    tflops, remarks = published.base or published.best, published_shares(rung.result, published)
    if published.efficiency:
        remarks.append(f"MFMA efficiency {published.efficiency:.0%}")
    if published.base and published.best > published.base:
        remarks.append(f"{figure(published.best)} with {published.best_config}")
    only = "" if published.base else f" with {published.best_config}"
    return f"{figure(tflops)} TFLOPS{only}", [*remarks, f"pin {published.pin}"]


def _code(rung: Rung, triton: str) -> Cell:
    if not (signals := rung.result.signals):
        return Cell("")
    spills = counted(signals.spills, "spill") if signals.spills else ""
    return Cell(f"{signals.registers}\N{NO-BREAK SPACE}registers", code_link(rung.series, triton), remark=spills)
