"""How `changes` reads a history and shows its report."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ..core.errors import Exit, UserError, log
from ..core.text import counted, percent, percent_range, short
from ..history import History, load_history
from ..history.changes import BROKEN, Change, Report, by_commit, explain
from ..history.foreign import KNOWN_FORMATS
from ..report.verdicts import sentences
from ..targets import target_named
from .console import print_json, print_table, say

EXPLAINED_GROUPS = 20
NAMED_FILES = 20
WHO = {"unknown": "", "machine": ", the machine changed"}


def open_history(*paths: Path) -> History:
    path = min(paths, key=Path.exists)
    if not path.exists():
        raise UserError(
            f"{path} does not exist. `flopwatch run` stores results; or name a folder or a file of results."
        )
    history = load_history(*paths)
    for problem in history.damaged[:NAMED_FILES]:
        log.warning("%s It is skipped.", problem)
    if len(history.damaged) > NAMED_FILES:
        log.warning("So are %s more.", f"{len(history.damaged) - NAMED_FILES:,}")
    if history.points.empty and history.damaged:
        raise UserError(f"No result in {path} could be read. The warnings above say why.")
    if history.points.empty:
        raise UserError(f"{path} holds no results. `flopwatch run --results DIR` stores some. {KNOWN_FORMATS}")
    if not history.has_records and len(history.spans) == len(history.points):
        log.warning("Each series in %s has one point, so no change can show. Name a history of several runs.", path)
    return history


def narrowed(
    report: Report,
    history: History,
    patterns: Sequence[str] | None,
    targets: Sequence[str] | None,
    configs: Sequence[str] | None,
) -> Report:
    wanted = {target_named(name).name for name in targets or ()}
    names = {
        row.series
        for row in history.latest[["series", "target", "config"]].itertuples()
        if (not patterns or any(pattern in row.series for pattern in patterns))
        and (not wanted or row.target in wanted)
        and (not configs or row.config in configs)
    }
    if not names and (patterns or targets or configs):
        raise UserError("No series matches -k, --target and --config. Leave them out to see all.")
    return Report([c for c in report.changes if c.series in names], [n for n in report.notices if n.series in names])


def show_changes(history: History, report: Report, as_json: bool, everything: bool) -> Exit:
    if as_json:
        print_json([_as_json(change) for change in report.changes])
    else:
        shown = [report.changes] if everything else [report.open_losses, report.losses_aside]
        for rank, group in enumerate(chain.from_iterable(map(by_commit, shown))):
            _print_group(history, group, explained=rank < EXPLAINED_GROUPS)
    for notice in report.notices:
        if everything or not notice.accepted:
            said = " ".join([notice.text, *["It was accepted."] * notice.accepted, *notice.notes, *notice.links])
            (log.info if as_json else say)(f"{notice.series}: {notice.kind} at {notice.place}. {said}")
    if not as_json:
        others = len(report.changes) - len(report.open_losses) - len(report.losses_aside)
        rest = f" --all also shows {others:,} gains and settled losses." if others and not everything else ""
        skipped = f" {counted(len(history.damaged), 'file')} could not be read." * bool(history.damaged)
        series = counted(len(history.spans), "series")
        kinds = Counter(each.kind for each in report.notices if each.is_open and each.kind in (*BROKEN, "suspect"))
        also = f" Also open: {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}." * bool(kinds)
        say(f"Open losses: {len(report.open_losses):,}, in {series}.{also}{skipped}{rest}", "bold")
    return report.status(history.has_records)


def _as_json(change: Change) -> dict[str, Any]:
    fields = msgspec.to_builtins(change)
    return {name: value for name, value in fields.items() if name != "rows"} | {"kind": change.kind}


def _print_group(history: History, group: list[Change], explained: bool) -> None:
    first = group[0]
    subject = triton.subject if (triton := history.tritons.get(first.at)) else None
    who = WHO.get(first.cause, f", the {first.cause} changed")
    aside = ", which is not followed" * (first.state == "aside")
    say(f"At {short(first.at)}{f' ({subject})' if subject else ''}{aside}{who}", "bold")
    print_table(["Series", ">Throughput", "99% interval", "State", "Kind", "Notes"], map(_row, group))
    judgement = explain(history, first) if explained else None
    for sentence in sentences(judgement) if judgement else ():
        say(f"  {sentence}")
    say()


def _row(change: Change) -> list[str]:
    partly = change.remaining is not None and percent(change.remaining) != percent(change.change)
    state = change.state + (f", {percent(change.remaining)} left" if partly else "")
    state += f" at {short(change.recovered_at)}" if change.recovered_at else ""
    kind = f"creep until {short(change.until)}" if change.until else ""
    notes = " ".join([*change.notes, *change.links])
    return [change.series, change.size, percent_range(change.interval), state, kind, notes]
