"""Any two Tritons, configurations or runners of a history, case by case."""

from typing import NamedTuple

import pandas as pd

from ...compare.rules import Rules
from ...compare.together import were_timed_together
from ...compare.verdict import Judgement, worst_first
from ...core.text import percent_range
from .catalogue import Scope


class Pick(NamedTuple):
    machine: str
    config: str
    commit: str


def matched(scope: Scope, old: Pick, new: Pick) -> pd.DataFrame:
    """For each case and target, a row of each side: from one record if any holds both, and else the latest.

    Rows with neither a timing nor a prediction yield to the latest that have predictions.
    """
    keys = ["case", "target"]
    before, after = (
        scope.points(*keys, "series", "file", "value", "unit", "predicted_cycles", **pick._asdict())
        .reset_index(names="row")
        .astype(dict.fromkeys([*keys, "file"], str))
        for pick in (old, new)
    )
    last = [side.drop_duplicates(keys, keep="last") for side in (before, after)]
    apart = last[0].merge(last[1], "outer", keys, suffixes=("_old", "_new"))
    together = before.merge(after, "inner", [*keys, "file"], suffixes=("_old", "_new"))
    is_timed = together["value_old"].notna() | together["value_new"].notna()
    best_last = [apart, together, apart[_is_predicted(apart)], together[is_timed | _is_predicted(together)]]
    return pd.concat(best_last if scope.history.has_records else [apart]).drop_duplicates(keys, keep="last")


def _is_predicted(pairs: pd.DataFrame) -> pd.Series:
    return pairs["predicted_cycles_old"].notna() & pairs["predicted_cycles_new"].notna()


def judgements(scope: Scope, pairs: pd.DataFrame) -> list[Judgement]:
    sides = scope.history.sides(pd.concat([pairs["row_old"], pairs["row_new"]]).dropna().astype(int).unique().tolist())
    rules = Rules(comparisons=max(len(pairs), 1))
    found = (
        rules.judge(sides.get(old), sides.get(new)) for old, new in zip(pairs["row_old"], pairs["row_new"], strict=True)
    )
    return worst_first(filter(None, found))


def timed_together(judgement: Judgement) -> str:
    old, new = judgement.old, judgement.new
    if not (old and new and old.result.timing and new.result.timing):
        return "not timed"
    return "together" if were_timed_together(old, new) else "apart"


def verdict_table(found: list[Judgement]) -> pd.DataFrame:
    rows = [
        (
            *(
                each.result.case,
                each.result.target,
                each.verdict.value,
                None if each.change is None else 100 * each.change,
            ),
            *(
                f"from {percent_range(each.interval)}" if each.interval else "",
                timed_together(each),
                next(iter(each.causes + each.notes + each.alerts), ""),
                each.figure or "",
            ),
        )
        for each in found
    ]
    titles = ["Case", "Target", "Verdict", "Throughput (%)", "99% interval", "Timed", "Cause", "Figure"]
    table = pd.DataFrame(rows, columns=titles)
    table.insert(4, "Predicted (%)", [each.predicted_change and 100 * each.predicted_change for each in found])
    return table


def ratio_table(scope: Scope, pairs: pd.DataFrame) -> pd.DataFrame:
    """For other projects' data, which has no samples to judge by. The worst comes first, whatever its unit."""
    old, new = (
        pairs[f"value_{side}"].mask(pairs[f"series_{side}"].isin(scope.history.rates), 1 / pairs[f"value_{side}"])
        for side in ("old", "new")
    )
    units = pairs["unit_new"].astype(object).fillna(pairs["unit_old"].astype(object))
    is_alike = units == pairs["unit_old"].astype(object)
    table = pd.DataFrame({"Benchmark": pairs["case"], "Unit": units, "Old": old.where(is_alike), "New": new})
    table["New / old"] = table["New"] / table["Old"]
    table["Throughput (%)"] = 100 * (pairs["value_old"] / pairs["value_new"] - 1).where(is_alike)
    return table.sort_values("Throughput (%)")
