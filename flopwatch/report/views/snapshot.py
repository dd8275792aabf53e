"""The cards that a history knows, and what each series last gave under one Triton."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.schema import Result
from .catalogue import Scope


class RunnerCard(NamedTuple):
    """A runner's own GPU, or else the usual card of a target that it only builds for."""

    target: str
    runner: str
    name: str
    is_timed: bool

    @property
    def key(self) -> str:
        return f"{self.target}@{self.runner}"

    def series(self, scope: Scope) -> pd.DataFrame:
        return scope.series[(scope.series["target"] == self.target) & (scope.series["machine"] == self.runner)]


def runner_cards(scope: Scope) -> list[RunnerCard]:
    """Of the series that apply to their target. Those with timings are first, and then those with the most series."""
    groups = applicable(scope, scope.series).groupby(["target", "machine", "card"])["timed"].agg(["any", "size"])
    in_order = groups.sort_values(["any", "size"], ascending=False).reset_index().drop(columns="size")
    return [RunnerCard(*row) for row in in_order.to_numpy()]


def applicable(scope: Scope, series: pd.DataFrame) -> pd.DataFrame:
    """Those with a result that passes the filters and is not `unsupported`."""
    applies = scope.shown & (scope.history.points["status"] != "unsupported").to_numpy()
    return series.loc[[name for name in series.index if applies[scope.history.spans[name]].any()]]


def tritons_of(scope: Scope, series: pd.Index) -> tuple[list[str], str]:
    """Newest first; and the one to open on, which is the newest that is followed, and no side branch."""
    history, commits = scope.history, scope.history.points["commit"]
    codes, is_used = commits.cat.codes.to_numpy(), np.zeros(len(commits.cat.categories), bool)
    for span in map(history.spans.__getitem__, series):
        is_used[codes[span][scope.shown[span]]] = True
    used, followed = set(commits.cat.categories[is_used].tolist()), set(commits.iloc[scope.now[series].to_numpy()])
    tritons = [name for name in reversed(history.tritons) if name in used]
    return tritons, next((name for name in tritons if name in followed), tritons[0])


def last_rows(scope: Scope, series: Iterable[str], triton: str) -> dict[str, int]:
    """Of the history, for each of these series that has one under that Triton."""
    wanted, rows = scope.shown & (scope.history.points["commit"] == triton).to_numpy(), {}
    for name in series:
        span = scope.history.spans[name]
        if len(found := np.flatnonzero(wanted[span])):
            rows[name] = span.start + int(found[-1])
    return rows


def results_at(scope: Scope, rows: dict[str, int]) -> dict[str, Result]:
    """By series. One whose record cannot be read is left out."""
    found = scope.history.results(list(rows.values()))
    return {name: found[row] for name, row in rows.items() if row in found}
