"""Owns the workers, and takes builds through the steps."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from itertools import product
from typing import Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from ..build.artifact import CaseInfo
from ..check.outcome import Check
from ..gpu.presence import require_torch
from ..measure.goal import Goal, History
from ..measure.runner import Runner
from ..schema import BASE_CONFIG, Machine
from ..settings import Config
from ..store.folder import Store
from ..targets import DEFAULT_TARGET, TARGETS, Target
from ..tritons import Triton
from ..workers import Pool
from .builder import Builder
from .builds import Build, Selection
from .emulated import check_without_gpu
from .journal import Journal
from .machine import describe_machine
from .results import Finding, result_of, sentences
from .run import Run, last_runs
from .timed import Earlier, time_case

Job = TypeVar("Job")
Answer = TypeVar("Answer")
# Given a title and a number of steps, yields a function to call after each.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

DEFAULT_TIMEOUT = 300.0
DEFAULT_CHECK_SECONDS = 60.0
# Each worker holds torch and a Triton, about half a gigabyte.
MAX_DEFAULT_JOBS = 16


class Order(NamedTuple):
    """One build to make."""

    case: CaseInfo
    target: Target
    triton: Triton
    config: Config


@contextmanager
def no_progress(title: str, steps: int) -> Iterator[Callable[[], None]]:
    yield lambda: None


class Pipeline(AbstractContextManager["Pipeline"]):
    def __init__(
        self,
        jobs: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        check_seconds: float = DEFAULT_CHECK_SECONDS,
        progress: Progress = no_progress,
    ) -> None:
        require_torch()
        self.timeout = timeout
        self.check_seconds = check_seconds
        self.progress = progress
        self.pool = Pool(jobs or min(len(os.sched_getaffinity(0)), MAX_DEFAULT_JOBS), "flopwatch.check.jobs:warm_up")
        self.builder = Builder(self.pool, timeout)
        self.runner = Runner(timeout)

    def __exit__(self, *_: object) -> None:
        self.pool.close()
        self.runner.close()

    @cached_property
    def machine(self) -> Machine:
        return describe_machine(self.runner.card)

    @property
    def present(self) -> Target | None:
        """The GPU that times builds, as it answers a launcher's questions."""
        return self.runner.card.target if self.runner.card else None

    def targets(self, selection: Selection) -> list[Target]:
        known = TARGETS | ({self.present.name: self.present} if self.present else {})
        return [known[name] for name in selection.targets or [self.present.name if self.present else DEFAULT_TARGET]]

    def cases(self, selection: Selection, triton: Triton | None = None) -> list[CaseInfo]:
        """Every case of the suite, selected or not."""
        return self.builder.cases(selection.suite, self.targets(selection)[0], triton)

    def build(
        self, selection: Selection, tritons: Sequence[Triton], cases: Sequence[CaseInfo] | None = None
    ) -> list[Build]:
        """By target, case, configuration and Triton. `cases` stands in for those that the selection would choose."""
        if cases is None:
            listed = {case.name: case for case in self.cases(selection, tritons[-1])}
            cases = [listed[name] for name in selection.choose(list(listed))]
        targets, configs = self.targets(selection), selection.configs or (Config(),)
        # The base is always built, to tell whether a setting does anything. Orders that share a worker stand together.
        orders = [
            Order(case, target, triton, config)
            for triton in reversed(tritons)
            for config in {each.name: each for each in (Config(), *configs)}.values()
            for target in targets
            for case in cases
        ]
        builds = self._each("Building", partial(self._build_one, selection), orders)
        built = {(b.target, b.case.name, b.triton.name, b.config.name): b for b in builds}
        return [
            _noting_if_idle(*(built[target.name, case.name, triton.info.name, c] for c in (config.name, BASE_CONFIG)))
            for target, case, config, triton in product(targets, cases, configs, tritons)
        ]

    def describe(self, builds: Sequence[Build]) -> Run:
        """What is known without running anything."""
        return Run(self.machine, builds, [Finding(result_of(build, Check("ok", "Built only."))) for build in builds])

    def evaluate(
        self,
        builds: Sequence[Build],
        goal: Goal,
        earlier: Sequence[Earlier | None] = (),
        journal: Journal | None = None,
    ) -> Run:
        """Checks every build, and times those of a case together where their GPU is present."""
        groups = defaultdict(list)
        for index, build in enumerate(builds):
            on_gpu = self.present is not None and build.target == self.present.name
            groups[build.case.name if on_gpu else None].append(index)
        elsewhere = groups.pop(None, [])
        findings = dict(zip(elsewhere, self._check_all([builds[i] for i in elsewhere]), strict=True))

        def time_group(indices: list[int]) -> list[Finding]:
            group, lasts = [builds[i] for i in indices], [earlier[i] if earlier else None for i in indices]
            measure = partial(self._time_one, group, goal, lasts)
            what = [(b.case, b.triton.name, b.config.name, b.artifact) for b in group]
            return journal.once(what, measure) if journal else measure()

        for indices, found in zip(groups.values(), self._time_all(time_group, list(groups.values())), strict=True):
            findings.update(zip(indices, found, strict=True))
        return Run(self.machine, builds, [findings[index] for index in range(len(builds))])

    def record(self, builds: Sequence[Build], store: Store, source: Literal["flopwatch", "asv"] = "flopwatch") -> Run:
        """Evaluates for the history, and stores the record. If it is killed, the same call goes on from there."""
        store.check_accepts(self.machine)
        journal = Journal(str(store.path.resolve()), self.machine)
        run = self.evaluate(builds, History(), last_runs(store, self.machine, builds), journal)
        run.source = source
        if builds:
            run.save(store)
        journal.discard()
        return run

    def _check_all(self, builds: Sequence[Build]) -> list[Finding]:
        # Equal binaries are checked once, even when the cache is empty and the workers start together.
        keys = [(b.target, b.code_hash, b.check_hash, b.case.name) if b.code_hash else id(b) for b in builds]
        distinct = {key: build for key, build in zip(keys, builds, strict=True) if build.artifact.status == "ok"}
        checks = dict(zip(distinct, self._each("Checking", self._check_one, list(distinct.values())), strict=True))
        return [Finding(result_of(b, checks.get(key, Check("ok")))) for key, b in zip(keys, builds, strict=True)]

    def _build_one(self, selection: Selection, order: Order) -> Build:
        return self.builder.build(selection.suite, *order)

    def _check_one(self, build: Build) -> Check:
        return check_without_gpu(self.pool, build, self.check_seconds)

    def _time_one(self, builds: list[Build], goal: Goal, earlier: list[Earlier | None]) -> list[Finding]:
        return time_case(self.runner, builds, goal, earlier)

    def _time_all(self, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        return self._each("Timing", function, jobs, lambda call, jobs: list(map(call, jobs)))

    def _each(
        self,
        title: str,
        function: Callable[[Job], Answer],
        jobs: Sequence[Job],
        spread: Callable[[Callable[[Job], Answer], Sequence[Job]], list[Answer]] | None = None,
    ) -> list[Answer]:
        if not jobs:
            return []
        with self.progress(title, len(jobs)) as advance:

            def counted(job: Job) -> Answer:
                answer = function(job)
                advance()
                return answer

            return (spread or self.pool.map)(counted, jobs)


def _noting_if_idle(build: Build, base: Build) -> Build:
    """A stock wheel ignores some settings without a word."""
    if build is base or not build.same_as(base):
        return build
    note = f"The configuration {build.config.name} leaves the code unchanged."
    return dataclasses.replace(build, artifact=replace(build.artifact, reason=sentences(note, build.artifact.reason)))
