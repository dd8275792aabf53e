"""What needs attention?"""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ...core.text import counted, percent, short
from ...history.changes import Change
from ...history.changes.decisions import Finding
from ..views import charts
from ..views.catalogue import Scope
from ..views.charts import INK, ORANGE, RED, layer, name, number
from ..views.findings import (
    Attention,
    attention,
    findings_table,
    in_brief,
    loss_today,
    point_link,
    spells,
    subject_of,
    version_name,
)
from ..views.runners import HEALTHY, Checkup, checkups
from .blocks import Answer, Block, Cell, Chart, Data, Fold, Heading, Links, Paragraph, Rows, Tone
from .finding_rows import MAX_ROWS, finding_rows
from .runners import status_rows
from .standings import by_card, by_version, coverage_chart
from .visit import Visit

# Of each kind of finding.
CHARTED = 4
KINDS = ("broken", "measured", "predicted")
MINOR_TITLES = {
    "worse": "Other metrics that got worse",
    "note": "Losses that are unsure, or show only at equal clock",
    "unconfirmed": "Jumps in the newest point, which the next run may confirm",
    "stopped": "Series that have stopped",
}


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    found, report = attention(scope.report), scope.report
    unwell = [each for each in checkups(scope) if each.status != HEALTHY]
    ever_wrong = spells(scope, "wrong")
    yield _answer(scope, found, unwell)
    yield _contents(found, unwell, len(ever_wrong))
    yield _worst_chart(scope, found) or coverage_chart(scope)
    yield from _section(scope, "Wrong results", "wrong", found.wrong)
    yield from _section(scope, "Failing cases", "failing", found.failing)
    yield from _section(scope, "Measured losses", "measured", found.measured, _commonest(scope, found.measured))
    yield from _section(
        scope,
        "Predicted losses",
        "predicted",
        found.predicted,
        "These were not timed. Each size is the cycle model's prediction, made from the machine code.",
    )
    yield from _folded(scope, "Untimed code that looks worse, with no predicted loss that counts", found.suspected)
    if unwell:
        yield Heading("Runners that need attention", "runners")
        yield status_rows(scope.history, unwell)
    yield Heading("What has ever been wrong", "ever-wrong")
    yield _ever(scope, ever_wrong) if len(ever_wrong) else Paragraph("No kernel in these results was ever found wrong.")
    if len(ever_failed := spells(scope, "failed")):
        yield Fold(f"What has ever failed to build or run ({len(ever_failed):,})", [_ever(scope, ever_failed)])
    yield from by_card(scope, found)
    yield from by_version(scope)
    yield from _minor(scope)
    everything: list[Finding] = [*report.changes, *report.notices]
    if everything:
        title = f"All {counted(len(everything), 'finding')}, with gains and settled losses, as a table"
        yield Data(title, "changes", lambda: findings_table(scope, everything))


def _answer(scope: Scope, found: Attention, unwell: Sequence[Checkup]) -> Answer:
    def place(finding: Finding) -> str:
        return f"{scope.label(finding.series)} since {version_name(scope.history, finding.at)}"

    def are(items: Sequence[object], noun: str) -> str:
        return f"{counted(len(items), noun)} {'is' if len(items) == 1 else 'are'}"

    broken = [(found.wrong, "wrong"), (found.failing, "failing")]
    said = [
        f"{are(group, 'series')} {word}{':' if len(group) == 1 else ', such as'} {place(group[0])}."
        for group, word in broken
        if group
    ] or ["Nothing is wrong or failing."]
    for losses, kind in ((found.measured, "measured"), (found.predicted, "predicted")):
        if losses:
            count = (
                f"1 {kind} loss is open:" if len(losses) == 1 else f"{len(losses):,} {kind} losses are open, at worst"
            )
            said.append(f"{count} {percent(loss_today(losses[0]))} in {place(losses[0])}.")
    said += ["No loss is open."] * (not found.measured and not found.predicted)
    said += [f"The code of {counted(len(found.suspected), 'untimed series')} looks worse."] * (
        bool(found.suspected) and not found.predicted
    )
    if unchecked := _unchecked(scope):
        said.append(f"{counted(unchecked, 'series')} {'was' if unchecked == 1 else 'were'} not checked.")
    said += [f"{are(unwell, 'runner')} {' or '.join(dict.fromkeys(each.status for each in unwell))}."] * bool(unwell)
    is_bad = found.wrong or found.failing or found.measured
    return Answer(" ".join(said), "bad" if is_bad else "warn" if found.ranked or unwell or unchecked else "good")


def _unchecked(scope: Scope) -> int:
    now = scope.history.points[["status", "checked"]].iloc[scope.now]
    return int((now["status"].eq("ok") & now["checked"].eq("")).sum()) if scope.history.has_records else 0


def _contents(found: Attention, unwell: Sequence[Checkup], ever_wrong: int) -> Links:
    parts: list[tuple[str, str, int, Tone]] = [
        ("Wrong", "wrong", len(found.wrong), "bad"),
        ("Failing", "failing", len(found.failing), "bad"),
        ("Measured losses", "measured", len(found.measured), "bad"),
        ("Predicted losses", "predicted", len(found.predicted), "warn"),
        ("Unwell runners", "runners", len(unwell), "warn"),
        ("Ever wrong", "ever-wrong", ever_wrong, "plain"),
    ]
    return Links(
        [
            Cell(f"{title}: {count:,}", f"#{anchor}", tone) if count else Cell(f"{title}: 0", tone="quiet")
            for title, anchor, count, tone in parts
        ]
    )


def _worst_chart(scope: Scope, found: Attention) -> Chart | None:
    groups: list[Sequence[Finding]] = [[*found.wrong, *found.failing], found.measured, found.predicted]
    charted = [(kind, each) for kind, group in zip(KINDS, groups, strict=True) for each in group[:CHARTED]]
    if not charted:
        return None
    rows = pd.DataFrame(
        {
            # A series may have lost twice, and the zero-width spaces keep its rows apart.
            "label": scope.label(each.series) + "\N{ZERO WIDTH SPACE}" * place,
            "kind": kind,
            "loss": -100 * loss_today(each),
            "text": f"{in_brief(each)} since {short(each.at)}",
            "link": point_link(scope.history, each.rows[1]),
        }
        for place, (kind, each) in enumerate(charted)
    )
    broken, measured, predicted = (f"datum.kind == '{kind}'" for kind in KINDS)
    widest = max(rows["loss"].max(), 1)
    x = number(
        "loss",
        "Throughput lost today (%)",
        scale={"domain": [0, widest], "nice": False},
        axis={"grid": False, "tickCount": 5},
    )
    # The longest bar leaves room for its text.
    x["scale"]["range"] = [0, {"expr": "max(width - 190, width / 3)"}]
    layers = [
        layer(charts.in_bar_row("bar", color=RED), measured, x=x),
        layer(
            charts.in_bar_row("bar", fill=ORANGE, fillOpacity=0.15, stroke=ORANGE, strokeDash=[4, 2]), predicted, x=x
        ),
        layer(charts.in_bar_row("text", text="\N{HEAVY MULTIPLICATION X}", color=RED, x=6, fontSize=16), broken),
        layer(
            charts.in_bar_row("text", align="left", dx=18, color=RED, fontWeight=600), broken, x=x, text=name("text")
        ),
        layer(charts.in_bar_row("text", align="left", dx=6, color=INK), f"!({broken})", x=x, text=name("text")),
    ]
    return Chart(rows, charts.bar_rows(rows["label"].tolist(), layers), "The worst open findings of each kind")


def _section(scope: Scope, title: str, anchor: str, findings: Sequence[Finding], lead: str = "") -> Iterator[Block]:
    if findings:
        yield Heading(title, anchor)
        yield from [Paragraph(lead)] * bool(lead)
        yield from finding_rows(scope, findings)


def _commonest(scope: Scope, losses: Sequence[Change]) -> str:
    if len(losses) < 2:
        return ""
    ((commit, count),) = Counter(change.at for change in losses).most_common(1)
    subject = subject_of(scope.history, commit)
    named = version_name(scope.history, commit) + f" ({subject})" * bool(subject)
    return f"{count:,} of these {len(losses):,} came with {named}." * (count > 1)


def _folded(scope: Scope, title: str, findings: Sequence[Finding]) -> Iterator[Block]:
    if findings:
        yield Fold(f"{title} ({len(findings):,})", finding_rows(scope, findings, MAX_ROWS))


def _minor(scope: Scope) -> Iterator[Block]:
    report = scope.report
    groups: dict[str, Sequence[Finding]] = {
        title: [notice for notice in report.notices if notice.kind == kind and notice.is_open]
        for kind, title in MINOR_TITLES.items()
    }
    aside = [notice for notice in report.notices if notice.aside and not notice.accepted]
    groups["Findings under Tritons that are not followed"] = [*aside, *report.losses_aside]
    groups["Findings that were accepted"] = [
        *(notice for notice in report.notices if notice.accepted),
        *(change for change in report.changes if change.state == "accepted"),
    ]
    if any(groups.values()):
        yield Heading("Less urgent")
    for title, findings in groups.items():
        yield from _folded(scope, title, findings)


def _ever(scope: Scope, table: pd.DataFrame) -> Rows:
    points = scope.history.points
    status, commit, reason = (points[column].array for column in ("status", "commit", "reason"))

    def row(series: str, commits: Sequence[str], last: int, after: int) -> list[Cell | str]:
        today = status[scope.now[series]]
        if today != "ok":
            now = Cell(today, tone="bad")
        else:
            now = Cell(
                f"mended at {short(commit[after])}" if after >= 0 and status[after] == "ok" else "ok", tone="good"
            )
        named = ", ".join(map(short, commits)) if len(commits) < 5 else f"{short(commits[0])} to {short(commits[-1])}"
        return [Cell(scope.label(series), point_link(scope.history, last)), named, now, reason[last]]

    newest_first = table.iloc[(-points["time"].to_numpy()[table["row"]]).argsort(kind="stable")]
    return Rows(["Series", "Under", "Today", "Why"], [row(*each) for each in newest_first.itertuples()])
