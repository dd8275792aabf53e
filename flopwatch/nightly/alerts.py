"""What people must hear about now: an alert for each culprit, for each step that fails, and for each silent runner."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..core.files import digest_of
from ..core.text import code, code_block, markdown, markdown_table, printable, short
from ..history import History
from ..history.changes.notices import DAY_SECONDS
from ..report.verdicts import MAX_CHARS, MAX_ROWS
from ..store.triage import LOSS
from .culprits import Bisected, bisection_of
from .outages import Outage
from .troubles import Trouble

# A nightly runner whose last timing is older than this has missed tonight.
DOWN_SECONDS = 20 * 3600
MAX_TITLE_CHARS = 200
FAILED_STEPS = {
    "triton": "The nightly cannot build or fetch the Triton that it follows",
    "suite": "The nightly cannot build the suite",
    "run": "The nightly cannot run the suite on {machine}",
}
PLACES = {
    "machine": "since {machine} itself changed",
    "autotuner": "since the autotuner picks another configuration",
    "kernel": "after a change to the suite",
    "new case": "from its first run",
    "unknown": "on {machine}, with the same Triton and suite as before",
}


@dataclass(frozen=True)
class Alert:
    key: str
    title: str
    # Markdown.
    body: str
    # What its key was before a bisection named the culprit, or in an older flopwatch.
    former_keys: tuple[str, ...] = ()
    # When its trouble began. What was closed before that was another.
    since: float = 0


def culprit_alerts(troubles: Sequence[Trouble], results: Path) -> list[Alert]:
    groups: dict[str, list[tuple[Trouble, Bisected | None]]] = defaultdict(list)
    for trouble in troubles:
        bisected = bisection_of(trouble, results) if trouble.is_tritons else None
        groups[_key(trouble, bisected)].append((trouble, bisected))
    return [_alert(key, members) for key, members in groups.items()]


def outage_alerts(outages: Sequence[Outage]) -> list[Alert]:
    return [
        Alert(
            digest_of("outage", step),
            printable(FAILED_STEPS[step.name].format(machine=step.machine)),
            f"It has failed since {since:%Y-%m-%d}. This issue closes once it works again.\n\n{code_block(problem)}",
            since=since.timestamp(),
        )
        for step, since, problem in outages
    ]


def runner_alerts(history: History, targets: Sequence[str], outages: Sequence[Outage] = ()) -> list[Alert]:
    """A runner is not blamed for a silence that began with an outage."""
    timed, alerts = history.points[history.points["value"].notna()], []
    for target in targets:
        last = timed["time"][timed["target"] == target].max()
        began = [outage.since.timestamp() for outage in outages if outage.step.target in (None, target)]
        is_explained = any(not moment - last > DAY_SECONDS + DOWN_SECONDS for moment in began)
        if not (time.time() - last < DOWN_SECONDS or is_explained):
            since = f"since {datetime.fromtimestamp(last, UTC):%Y-%m-%d}" if last > 0 else "yet"
            advice = "Check that it is online, and run `flopwatch doctor` on it. Missed nights can be backfilled."
            alerts.append(
                Alert(digest_of("runner", target, since), f"The {target} runner has timed nothing {since}", advice)
            )
    return alerts


def _key(trouble: Trouble, bisected: Bisected | None) -> str:
    if trouble.is_tritons:
        culprit = bisected.first_bad[-1] if bisected and bisected.first_bad else trouble.bad
        return digest_of(True, culprit, *filter(None, [trouble.family]))
    # Under a pinned Triton only the moment tells troubles apart. All machines see an edit at one revision.
    is_edit = trouble.cause in ("kernel", "new case") and trouble.revision[-1:] not in ("", "+")
    return digest_of(trouble.kind, trouble.cause, trouble.revision if is_edit else (trouble.machine, trouble.since))


def _former_keys(trouble: Trouble, bisected: Bisected | None) -> Iterator[str]:
    yield _key(trouble, None)
    # The first release told alerts apart by their Triton alone.
    if trouble.kind in (LOSS, "wrong", "failed"):
        scope = ["machine", trouble.machine] if trouble.cause == "machine" else [trouble.is_tritons]
        yield digest_of(*scope, bisected.first_bad[-1] if bisected and bisected.first_bad else trouble.bad)


def _alert(key: str, members: list[tuple[Trouble, Bisected | None]]) -> Alert:
    worst, bisected = members[0]
    others = f" and {len(members) - 1} more" if len(members) > 1 else ""
    what = "likely slower, by its code alone," if worst.kind == "suspect" else worst.what
    title = printable(f"{what} {_place(worst, bisected)}: {worst.case}{others}")[:MAX_TITLE_CHARS]
    rows = (
        [code(each.series), each.what, code(short(each.bad)), each.cause, markdown(each.why)]
        for each, _ in members[:MAX_ROWS]
    )
    parts = [
        "This issue closes by itself on recovery, or once the change is accepted with `flopwatch triage accept`.",
        markdown_table(["Series", "Throughput", "First seen at", "What changed", "Why"], rows),
        bisected.report if bisected else "It has not been bisected." if worst.is_tritons else "",
    ]
    former = tuple(dict.fromkeys(key for member in members for key in _former_keys(*member)))
    since = min(each.since for each, _ in members)
    return Alert(key, title, "\n\n".join(filter(None, parts))[:MAX_CHARS], former, since)


def _place(trouble: Trouble, bisected: Bisected | None) -> str:
    good, bad = short(trouble.good or ""), short(trouble.bad)
    if trouble.kind in ("unchecked", "untimed"):
        return f"on {trouble.machine} since {datetime.fromtimestamp(trouble.since, UTC):%Y-%m-%d}"
    if not trouble.is_tritons:
        return PLACES.get(trouble.cause, "since Triton {bad}").format(machine=trouble.machine, bad=bad)
    if bisected and bisected.first_bad:
        return f"at Triton {short(bisected.first_bad[-1])}{' or just before' * (len(bisected.first_bad) > 1)}"
    if bisected and bisected.is_cleared:
        return f"since Triton {bad}, which a bisection cleared"
    return f"{'by a creep ' * bool(bisected and bisected.is_creep)}between Triton {good} and {bad}"
