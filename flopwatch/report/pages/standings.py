"""The overview's tables of the whole: how each card stands, and what each version brought."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import pandas as pd

from ...core.text import percent, short
from ...history.changes import Change
from ...history.changes.decisions import Finding
from ..views import charts
from ..views.catalogue import Scope
from ..views.charts import BLUE, INK, layer, name, number
from ..views.effects import BROKEN
from ..views.findings import Attention, is_gain, point_link, state_of
from ..views.links import history_link, link
from .blocks import Block, Cell, Chart, Heading, Paragraph, Rows, Tone
from .finding_rows import tone_of

MAP_ROWS, MAP_COLUMNS = 60, 12
# A change of this size fills its cell fully.
DARKEST = 0.25


def coverage_chart(scope: Scope) -> Chart:
    """For a history in which nothing is open."""
    counts = _cards(scope).groupby(["card", "link"]).agg(series=("timed", "size"), timed=("timed", "sum")).reset_index()
    rows = counts.assign(
        label=counts["card"], text=[f"{n:,} series, {t:,} timed" for n, t in counts.iloc[:, 2:].values]
    )
    x = number("series", "Series that are watched", scale={"range": [0, {"expr": "width - 160"}]}, axis={"grid": False})
    layers = [
        layer(charts.in_bar_row("bar", color=BLUE), x=x),
        layer(charts.in_bar_row("text", align="left", dx=6, color=INK), x=x, text=name("text")),
    ]
    return Chart(rows, charts.bar_rows(rows["label"].tolist(), layers), "The series of each card")


def by_card(scope: Scope, found: Attention) -> Iterator[Block]:
    if not scope.history.has_records:
        return
    cards = _cards(scope)
    card = scope.series["card"].to_dict()
    groups: list[tuple[list[Finding], Tone]] = [
        ([*found.wrong, *found.failing], "bad"),
        ([*found.measured], "bad"),
        ([*found.predicted], "warn"),
    ]
    counts = [(Counter(card[each.series] for each in group), tone) for group, tone in groups]
    rows: list[list[Cell | str]] = [
        [
            Cell(str(title), its["link"].iat[0]),
            *(f"{its[column].sum():,}" for column in ("timed", "predicted", "neither")),
            *(Cell(f"{count[str(title)]:,}", tone=tone if count[str(title)] else "plain") for count, tone in counts),
        ]
        for title, its in cards.groupby("card")
    ]
    yield Heading("Card by card")
    series = ["Timed series", "Only predicted", "Neither"]
    yield Rows(["Card", *series, "Wrong or failing", "Measured losses", "Predicted losses"], rows)


def by_version(scope: Scope) -> Iterator[Block]:
    """It holds the findings of the lists and no other figure, so the two cannot disagree."""
    report, ranks = scope.report, scope.history.points["rank"].to_numpy()
    findings: list[Finding] = [*report.changes]
    findings += (each for each in report.notices if each.predicted_loss or each.kind in BROKEN)
    commits = list(dict.fromkeys(each.at for each in sorted(findings, key=lambda each: ranks[each.rows[1]])))
    commits = commits[-MAP_COLUMNS:]
    cells: dict[str, dict[str, Finding]] = defaultdict(dict)
    for finding in sorted((each for each in findings if each.at in commits), key=_badness):
        cells[finding.series].setdefault(finding.at, finding)
    if len(commits) < 2:
        return
    rows = [
        [Cell(scope.label(series), history_link(series)), *(_cell(scope, its.get(commit)) for commit in commits)]
        for series, its in list(cells.items())[:MAP_ROWS]
    ]
    yield Heading(f"What each {'Triton' if scope.history.has_records else 'commit'} changed")
    cut = f" Of {len(cells):,} series that changed, the {MAP_ROWS} worst are shown." * (len(cells) > MAP_ROWS)
    shown = f"These are the last {len(commits)} versions that changed something.{cut}"
    yield Paragraph(f"A cell is the change of throughput that came with its column's version. {shown}", "quiet")
    yield Rows(["Series", *map(short, commits)], rows, is_heat_map=True)


def _cards(scope: Scope) -> pd.DataFrame:
    """A row for each series that its target supports, by what is known of its speed today."""
    now = scope.history.points[["status", "value", "predicted_cycles"]].iloc[scope.now].set_axis(scope.series.index)
    places = list(zip(scope.series["target"], scope.series["machine"], strict=True))
    ladders = {place: link("ladder", {"for": place[0], "runner": place[1]}) for place in set(places)}
    timed, predicted = now["value"] > 0, now["predicted_cycles"] > 0
    table = pd.DataFrame({"timed": timed, "predicted": predicted & ~timed, "neither": ~predicted & ~timed})
    table = table.assign(card=scope.series["card"].replace("", "All"), link=[ladders[place] for place in places])
    is_supported = now["status"] != "unsupported"
    return table[is_supported] if is_supported.any() else table


def _size(finding: Finding) -> float:
    return finding.change if isinstance(finding, Change) else finding.predicted_loss or -1


def _badness(finding: Finding) -> tuple[bool, bool, float]:
    is_predicted = not isinstance(finding, Change) and bool(finding.predicted_loss)
    return state_of(finding) != "open", is_predicted, _size(finding)


def _cell(scope: Scope, finding: Finding | None) -> Cell:
    if finding is None:
        return Cell("")
    state, is_predicted = state_of(finding), not isinstance(finding, Change) and bool(finding.predicted_loss)
    remarks = ["predicted"] * is_predicted + [state.partition(" at ")[0]] * (state != "open" and not is_gain(finding))
    return Cell(
        finding.kind if finding.kind in BROKEN else percent(_size(finding)),
        point_link(scope.history, finding.rows[1]),
        tone_of(finding),
        min(0.15 + abs(_size(finding)) / DARKEST, 1),
        ", ".join(remarks),
    )
