"""What people must hear about now: one alert for each culprit, and one for each runner that is down."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..core.files import digest_of
from ..core.text import code, markdown_table, printable, short
from ..history import History
from ..report.verdicts import MAX_CHARS, MAX_ROWS
from .culprits import Bisected, Trouble, bisection_of

# A nightly runner whose last timing is older than this has missed tonight.
DOWN_SECONDS = 20 * 3600
MAX_TITLE_CHARS = 200


@dataclass(frozen=True)
class Alert:
    key: str
    title: str
    # Markdown.
    body: str
    # What its key was before a bisection named the culprit.
    former_keys: tuple[str, ...] = ()


def culprit_alerts(troubles: Sequence[Trouble], results: Path) -> list[Alert]:
    groups: dict[str, list[tuple[Trouble, Bisected | None]]] = defaultdict(list)
    for trouble in troubles:
        bisected = bisection_of(trouble, results)
        groups[_key(trouble, bisected)].append((trouble, bisected))
    return [_alert(key, members) for key, members in groups.items()]


def runner_alerts(history: History, targets: Sequence[str]) -> list[Alert]:
    timed, alerts = history.points[history.points["value"].notna()], []
    for target in targets:
        last = timed["time"][timed["target"] == target].max()
        if not time.time() - last < DOWN_SECONDS:
            since = f"since {datetime.fromtimestamp(last, UTC):%Y-%m-%d}" if last > 0 else "yet"
            advice = "Check that it is online, and run `flopwatch doctor` on it. Missed nights can be backfilled."
            alerts.append(
                Alert(digest_of("runner", target, since), f"The {target} runner has timed nothing {since}", advice)
            )
    return alerts


def _key(trouble: Trouble, bisected: Bisected | None) -> str:
    if trouble.cause == "machine":
        return digest_of("machine", trouble.machine, trouble.bad)
    return digest_of(trouble.is_tritons, bisected.first_bad[-1] if bisected and bisected.first_bad else trouble.bad)


def _alert(key: str, members: list[tuple[Trouble, Bisected | None]]) -> Alert:
    worst, bisected = members[0]
    suspects = bisected.first_bad if bisected else []
    if worst.cause == "machine":
        place = f"since {worst.machine} itself changed"
    elif suspects:
        place = f"at Triton {short(suspects[-1])}{' or just before' * (len(suspects) > 1)}"
    else:
        place = (
            f"between Triton {short(worst.good or '')} and {short(worst.bad)}"
            if worst.is_tritons
            else "after a change to the suite"
        )
    others = f" and {len(members) - 1} more" if len(members) > 1 else ""
    title = printable(f"{worst.what} {place}: {worst.case}{others}")[:MAX_TITLE_CHARS]
    rows = ([code(each.series), each.what, code(short(each.bad)), each.cause] for each, _ in members[:MAX_ROWS])
    parts = [
        markdown_table(["Series", "Throughput", "First seen at", "What changed"], rows),
        "This issue closes by itself on recovery, or once the change is accepted with `flopwatch triage accept`.",
        bisected.report if bisected else "It has not been bisected." if worst.is_tritons else "",
    ]
    former = tuple(dict.fromkeys(_key(each, None) for each, _ in members))
    return Alert(key, title, "\n\n".join(filter(None, parts))[:MAX_CHARS], former)
