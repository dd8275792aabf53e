"""Bisects each new regression until that has an answer, and keeps each outcome beside the results."""

from collections import defaultdict
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import msgspec

from ..compare.bisect.bisection import bisect_tritons
from ..compare.pairs import compare, paired
from ..core.errors import Exit, UserError, log
from ..core.files import MIB, digest_of
from ..core.schema import TritonInfo
from ..core.text import code_block, short
from ..history import History
from ..measure.goal import ForVerdict
from ..pipeline import Pipeline
from ..pipeline.project import Project
from ..report import bisection as reports
from ..report.commands import locating
from ..store import disk
from ..store.names import continued
from ..store.triage import Triage
from ..suites.selection import Selection
from ..tritons import Provider
from ..tritons.specs import spec_of
from .troubles import Trouble

BISECTION_FORMAT = 1
# One that ends without an answer is tried again on a later night, until it has had this many tries.
ATTEMPTS = 5


class Bisected(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    # Empty if no Triton is to blame, or it could not tell.
    first_bad: list[str]
    report: str
    # The loss came in by many small steps.
    is_creep: bool = False
    # The ends did not differ when they were compared again.
    is_cleared: bool = False

    @property
    def is_answer(self) -> bool:
        return bool(self.first_bad) or self.is_creep or self.is_cleared


def bisection_of(trouble: Trouble, results: Path) -> Bisected | None:
    """The latest."""
    for path in reversed(_attempts(trouble, results)):
        try:
            if (found := msgspec.json.decode(disk.read(path, results, MIB), type=Bisected)).format <= BISECTION_FORMAT:
                return found
        except (disk.Damaged, msgspec.DecodeError, UnicodeError) as error:
            log.warning("The bisection %s is skipped: %s", path, error)
    return None


def bisect_new(pipeline: Pipeline, project: Project, history: History, found: list[Trouble], limit: int) -> None:
    """Of this machine's troubles, those that were tried least first. One that is left over has another night."""
    groups, results = defaultdict(list), project.store.path
    machine = continued(pipeline.machine, project.store).name
    tries = {each: len(_attempts(each, results)) for each in found if each.is_tritons and each.machine == machine}
    for each in sorted(tries, key=tries.__getitem__):
        if tries[each] < ATTEMPTS and not ((last := bisection_of(each, results)) and last.is_answer):
            groups[each.good, each.bad, each.target, each.config, each.family].append(each)
    pending = list(groups.values())
    while pending and (limit := limit - 1) >= 0:
        group = pending.pop(0)
        try:
            outcome, explained = _bisect_worst(pipeline, project, history, group)
        except UserError as error:
            log.warning("Cannot bisect %s at %s. %s", group[0].case, short(group[0].bad), error)
            outcome = Bisected(BISECTION_FORMAT, [], f"It could not be bisected.\n\n{code_block(str(error))}")
            explained = group
        for each in explained:
            disk.write_once(_paths(each, results)[tries[each]], results, msgspec.json.encode(outcome))
        pending += filter(None, [[each for each in group if each not in explained]])


def _bisect_worst(
    pipeline: Pipeline, project: Project, history: History, group: list[Trouble]
) -> tuple[Bisected, list[Trouble]]:
    """With the troubles that the outcome holds for."""
    worst, goal = group[0], project.goal(ForVerdict)

    def selecting(chosen: list[Trouble]) -> Selection:
        return replace(
            project.selection([each.case for each in chosen], [worst.config]), exact=True, targets=(worst.target,)
        )

    good, bad = (_spec(project.provider, history.tritons[name]) for name in (worst.good or "", worst.bad))
    log.info("Bisecting %s from %s to %s.", worst.case, short(good), short(bad))
    done = bisect_tritons(pipeline, project, selecting([worst]), good, bad, goal)
    explained = {worst.case}
    if done.culprits and group[1:]:
        boundary = done.culprits[0].boundary
        old, new = (
            project.builds(pipeline, selecting(group[1:]), [spec])
            for spec in (boundary.last_good, boundary.suspects[-1])
        )
        judgements = compare(pipeline, paired(old, new), goal, triage=Triage(project.store.path))
        explained |= {each.result.case for each in judgements if each.is_problem}
    report = reports.as_markdown(done, locating(project.settings))
    outcome = Bisected(BISECTION_FORMAT, done.first_bad, report, bool(done.creep), done.status is Exit.FINE)
    return outcome, [each for each in group if each.case in explained]


def _spec(provider: Provider, info: TritonInfo) -> str:
    spec = spec_of(info)
    if info.kind == "local" and provider.get(spec).info.id != info.id:
        raise UserError(f"{provider.index.title} no longer has {info.name}. Bisect between two wheels or folders.")
    return spec


def _paths(trouble: Trouble, results: Path) -> list[Path]:
    name = digest_of(trouble.series, trouble.good, trouble.bad)
    return [results / "bisections" / f"{name}{f'.{n}' * (n > 1)}.json" for n in range(1, ATTEMPTS + 1)]


def _attempts(trouble: Trouble, results: Path) -> list[Path]:
    return list(takewhile(Path.exists, _paths(trouble, results)))
