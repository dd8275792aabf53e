"""Bisects each new regression once, and keeps the outcome beside the results."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..compare.bisect.bisection import bisect_tritons
from ..compare.pairs import compare, paired
from ..core.errors import UserError, log
from ..core.files import MIB, digest_of
from ..core.text import short
from ..history import History
from ..history.changes import Report
from ..measure.goal import ForVerdict
from ..pipeline import Pipeline
from ..pipeline.project import Project
from ..report import bisection as reports
from ..report.commands import locating
from ..store import disk
from ..store.names import continued
from ..store.triage import Triage
from ..suites.selection import Selection

BISECTION_FORMAT = 1


class Trouble(NamedTuple):
    """An open loss or a broken case."""

    series: str
    case: str
    target: str
    config: str
    machine: str
    good: str | None
    bad: str
    # Such as "-12.0%" or "wrong".
    what: str
    cause: str

    @property
    def is_tritons(self) -> bool:
        return "compiler" in self.cause and self.good not in (None, self.bad)

    def path(self, results: Path) -> Path:
        return results / "bisections" / f"{digest_of(self.series, self.good, self.bad)}.json"


class Bisected(msgspec.Struct, frozen=True):
    format: int
    # Empty if the ends did not differ when they were compared again.
    first_bad: list[str]
    report: str


def troubles(history: History, report: Report) -> list[Trouble]:
    """Broken cases first, then losses by size."""

    def trouble(rows: tuple[int | None, int], what: str, cause: str | None) -> Trouble:
        before, after = (None if row is None else history.points.iloc[row] for row in rows)
        assert after is not None
        # A case that fails has no source hash, so a new Triton is suspected until a bisection clears it.
        cause = cause or ("compiler" if before is not None and before["commit"] != after["commit"] else "kernel")
        names = (after[column] for column in ("series", "case", "target", "config", "machine"))
        return Trouble._make([*names, None if before is None else before["commit"], after["commit"], what, cause])

    broken = [n for n in report.notices if n.kind in ("wrong", "failed") and not n.accepted]
    losses = sorted(report.open_losses, key=lambda change: change.change)
    return [trouble(n.rows, n.kind, None) for n in broken] + [trouble(c.rows, c.size, c.cause) for c in losses]


def bisection_of(trouble: Trouble, results: Path) -> Bisected | None:
    if not (path := trouble.path(results)).exists():
        return None
    try:
        found = msgspec.json.decode(disk.read(path, results, MIB), type=Bisected)
    except (disk.Damaged, msgspec.DecodeError, UnicodeError) as error:
        log.warning("The bisection %s is skipped: %s", path, error)
        return None
    return found if found.format <= BISECTION_FORMAT else None


def bisect_new(pipeline: Pipeline, project: Project, found: list[Trouble], limit: int) -> None:
    """Of this machine's troubles. One that is left over has its turn on another night."""
    groups, machine = defaultdict(list), continued(pipeline.machine, project.store).name
    for each in found:
        if each.is_tritons and each.machine == machine and not each.path(project.store.path).exists():
            groups[each.good, each.bad, each.target, each.config].append(each)
    pending = list(groups.values())
    while pending and (limit := limit - 1) >= 0:
        group = pending.pop(0)
        try:
            if rest := _bisect_worst(pipeline, project, group):
                pending.append(rest)
        except UserError as error:
            log.warning("Cannot bisect %s at %s. %s", group[0].case, short(group[0].bad), error)


def _bisect_worst(pipeline: Pipeline, project: Project, group: list[Trouble]) -> list[Trouble]:
    """Returns those that the culprit does not explain."""
    worst, goal = group[0], project.goal(ForVerdict)

    def selecting(chosen: list[Trouble]) -> Selection:
        return replace(
            project.selection([each.case for each in chosen], [worst.config]), exact=True, targets=(worst.target,)
        )

    done = bisect_tritons(pipeline, project, selecting([worst]), worst.good or "", worst.bad, goal)
    explained = {worst.case}
    if done.culprits and group[1:]:
        boundary = done.culprits[0].boundary
        old, new = (
            project.builds(pipeline, selecting(group[1:]), [spec])
            for spec in (boundary.last_good, boundary.suspects[-1])
        )
        judgements = compare(pipeline, paired(old, new), goal, triage=Triage(project.store.path))
        explained |= {each.result.case for each in judgements if each.is_problem}
    data = msgspec.json.encode(
        Bisected(BISECTION_FORMAT, done.first_bad, reports.as_markdown(done, locating(project.settings)))
    )
    for each in (each for each in group if each.case in explained):
        disk.write_once(each.path(project.store.path), project.store.path, data)
    return [each for each in group if each.case not in explained]
