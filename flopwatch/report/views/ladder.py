"""The versions of each kernel in order, and what each bought by measurement, by prediction and by AMD's account."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from ...core.schema import Prediction, Result
from ...predict.trust import least_change, throughput_change
from .catalogue import INPUT_BITS, Scope, parts_of
from .model_errors import ERROR_TITLE, model_errors
from .published import Publication, publication
from .snapshot import last_rows, results_at
from .speed import LEVEL_WITHIN, SpeedUnit, measured_seconds, predicted_share_of_peak, seconds_of, share_of_peak
from .versions import natural, version_of


class Basis(StrEnum):
    """What a figure rests on. Figures of two bases are never compared."""

    MEASURED = "Measured"
    PREDICTED = "Predicted"
    PUBLISHED = "Published by AMD"


@dataclass(frozen=True)
class Rung:
    series: str
    name: str
    result: Result
    # Another kernel with the same number is the rung, and this is a way that was not taken.
    is_variant: bool
    published: Publication | None
    model_error: float | None

    @property
    def seconds(self) -> float | None:
        return measured_seconds(self.result)

    @property
    def predicted(self) -> Prediction | None:
        predicted = self.result.predicted
        return predicted if predicted and predicted.cycles > 0 and self.result.status == "ok" else None

    @property
    def vendor(self) -> tuple[str, float] | None:
        """The name and the seconds of the vendor's library, as timed beside it."""
        first = next(iter(self.result.baselines), None)
        return (first.name, seconds) if first and (seconds := seconds_of(first.timing)) else None

    def has(self, basis: Basis) -> bool:
        figures = {Basis.MEASURED: self.seconds, Basis.PREDICTED: self.predicted, Basis.PUBLISHED: self.published}
        return figures[basis] is not None


class Gain(NamedTuple):
    # Of throughput, as a fraction.
    change: float
    over: Rung
    # It is beyond what chance, or the model's error, could explain.
    is_clear: bool


def gain_over(old: Rung, new: Rung, basis: Basis) -> Gain | None:
    change, least = None, LEVEL_WITHIN
    if basis is Basis.MEASURED and old.seconds and new.seconds:
        change = old.seconds / new.seconds - 1
    elif basis is Basis.PREDICTED and old.predicted and new.predicted:
        change, least = throughput_change(old.predicted, new.predicted), least_change(old.predicted, new.predicted)
    elif basis is Basis.PUBLISHED and (before := old.published) and (after := new.published):
        change = after.base / before.base - 1 if before.base and after.base and before.pin == after.pin else None
    return None if change is None else Gain(change, old, abs(change) >= least)


@dataclass(frozen=True)
class Ladder:
    """The versions of one kernel at one dtype and shape; or else the cases that have no other version."""

    title: str
    rungs: Sequence[Rung]
    has_versions: bool = True

    def having(self, basis: Basis) -> list[Rung]:
        return [rung for rung in self.rungs if rung.has(basis)]

    def gain(self, rung: Rung, basis: Basis) -> Gain | None:
        """Over the nearest rung before it that can be compared. A side variant is never what a gain is over."""
        earlier = self.rungs[: self.rungs.index(rung)] if self.has_versions else []
        gains = (gain_over(old, rung, basis) for old in reversed(earlier) if not old.is_variant)
        return next(filter(None, gains), None)


class FamilyResults(NamedTuple):
    # The one with most to tell is first.
    ladders: list[Ladder]
    # Each with the reason why it has no result under this Triton.
    absent: dict[str, str]


def family_results(scope: Scope, series: pd.DataFrame, triton: str) -> FamilyResults:
    """Of these rows of the catalogue, which share their family, card and configuration."""
    rows = last_rows(scope, series.index, triton)
    results = results_at(scope, rows)
    predicted = {name: rows[name] for name, result in results.items() if result.predicted}
    errors = model_errors(scope.history, pd.Index(list(predicted.values()))).dropna().to_dict() if predicted else {}
    problems: dict[tuple[str, str, str], list[Rung]] = {}
    absent, numbered = {}, set()
    for name, case in sorted(zip(series.index, series["case"], strict=True), key=lambda pair: _order(pair[1])):
        version, result = version_of(case), results.get(name)
        is_variant = version.number is not None and version in numbered
        numbered.add(version)
        if result is None or result.status == "unsupported":
            absent[name] = (result and result.reason) or "It has no result under this Triton."
            continue
        word, published = parts_of(case).kernel.rpartition("/")[2], publication(case, result.target)
        rung = Rung(name, word, result, is_variant, published, errors.get(rows[name]))
        problems.setdefault(version.problem, []).append(rung)
    ladders = [Ladder(" ".join(filter(None, key)), rungs) for key, rungs in problems.items() if rungs[1:]]
    ladders.sort(key=_interest)
    if singles := [rungs[0] for rungs in problems.values() if not rungs[1:]]:
        ladders.append(_without_versions(singles, series["family"].iloc[0]))
    return FamilyResults(ladders, absent)


def _order(case: str) -> tuple[object, ...]:
    """Of two kernels with one number, the shorter name is the rung: v3_lds, and not v3_lds_swizzled."""
    (stem, dtype, shape), number = version_of(case)
    return natural(stem), dtype, natural(shape), -1 if number is None else number, len(case), case


def _interest(ladder: Ladder) -> tuple[object, ...]:
    dtype, dtypes = parts_of(ladder.rungs[0].result.case).dtype, list(INPUT_BITS)
    return -len(ladder.having(Basis.PUBLISHED)), -len(ladder.rungs), dtypes.index(dtype) if dtype in dtypes else 99


def _without_versions(rungs: list[Rung], family: str) -> Ladder:
    names = (" ".join(filter(None, parts_of(rung.result.case)[1:])).removeprefix(f"{family}/") for rung in rungs)
    named = [replace(rung, name=name, is_variant=False) for rung, name in zip(rungs, names, strict=True)]
    return Ladder("Cases with one version", named, has_versions=False)


def ladder_table(ladders: Sequence[Ladder], gpu: str) -> pd.DataFrame:
    return pd.DataFrame([_figures(ladder, rung, gpu) for ladder in ladders for rung in ladder.rungs])


def _figures(ladder: Ladder, rung: Rung, gpu: str) -> dict[str, object]:
    result, predicted, published, parts = rung.result, rung.predicted, rung.published, parts_of(rung.result.case)
    gains = {basis: _percent(gain.change) if (gain := ladder.gain(rung, basis)) else None for basis in Basis}
    return {
        "Kernel": parts.kernel,
        "Dtype": parts.dtype,
        "Shape": parts.shape,
        "Status": result.status,
        "Side variant": rung.is_variant,
        **{f"Measured ({unit})": unit.of(result, rung.seconds) for unit in SpeedUnit},
        "Over the version before (%)": gains[Basis.MEASURED],
        "Baseline (TFLOPS)": SpeedUnit.TFLOPS.of(result, rung.vendor[1]) if rung.vendor else None,
        "Peak (TFLOPS)": SpeedUnit.TFLOPS.peak(result, gpu),
        "Measured share of the peak (%)": _percent(share_of_peak(result, rung.seconds, gpu)),
        "Predicted cycles": predicted and predicted.cycles,
        "Predicted gain (%)": gains[Basis.PREDICTED],
        "Predicted share of the peak at the boost clock (%)": predicted and _percent(predicted_share_of_peak(result)),
        "Predicted MFMA efficiency (%)": predicted and _percent(predicted.mfma_efficiency),
        ERROR_TITLE: _percent(rung.model_error),
        "Published by AMD, base (TFLOPS)": published and published.base,
        "Published gain, base (%)": gains[Basis.PUBLISHED],
        "Published by AMD, best (TFLOPS)": published and published.best,
        "Published for the vendor's library (TFLOPS)": published and published.vendor_tflops,
        "Published MFMA efficiency, base (%)": published and _percent(published.efficiency),
        "Published at pin": published and published.pin,
        "Registers": result.signals and result.signals.registers,
        "Spills": result.signals and result.signals.spills,
    }


def _percent(fraction: float | None) -> float | None:
    return None if fraction is None else 100 * fraction
