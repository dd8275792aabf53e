"""Takes cases through building, checking, timing, predicting and recording."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain, product
from typing import Literal

from msgspec.structs import replace

from ..build.artifact import CaseInfo
from ..build.builds import Build, Order
from ..check.outcome import Check
from ..core.agreement import Agreement
from ..core.errors import UserError
from ..core.schema import BASE_CONFIG, Machine
from ..core.settings import Config
from ..core.workers.pool import Answer, Job
from ..measure.goal import ForRecord, Goal
from ..measure.gpu.presence import require_torch
from ..store.folder import Store
from ..store.names import continued
from ..suites.selection import Selection
from ..suites.tutorial.headline import default_configs
from ..targets import DEFAULT_TARGET, TARGETS, Target
from ..tritons import Triton
from .config_notes import noting_if_idle, without_absent_headlines
from .executors.executor import Executor, Limits
from .executors.local import LocalExecutor
from .journal import Journal
from .listings import listing_blob
from .predicted import as_picked, is_predictable, with_best_prediction, with_prediction
from .results import SampledResult, result_of
from .run import Run, find_last_runs
from .timing_plan import LastRun

# Given a job's name, gives the context that the job is done in.
Doing = Callable[[str], AbstractContextManager[None]]
# Given a step's title and its number of jobs, if they are worth counting, gives the context that the step is done in.
Progress = Callable[[str, int | None], AbstractContextManager[Doing]]


@contextmanager
def no_progress(title: str, total: int | None) -> Iterator[Doing]:
    yield lambda name: nullcontext()


class Pipeline(AbstractContextManager["Pipeline"]):
    def __init__(self, executor: Executor | None = None, progress: Progress = no_progress) -> None:
        require_torch()
        self.executor = executor or LocalExecutor(Limits())
        self.progress = progress

    def __exit__(self, *_: object) -> None:
        self.executor.close()

    @property
    def machine(self) -> Machine:
        return self.executor.machine

    @property
    def present(self) -> Target | None:
        return self.executor.present

    def targets(self, selection: Selection) -> list[Target]:
        known = TARGETS | ({self.present.name: self.present} if self.present else {})
        return [known[name] for name in selection.targets or [self.present.name if self.present else DEFAULT_TARGET]]

    def cases(self, selection: Selection, triton: Triton | None = None) -> list[CaseInfo]:
        """Every case of the suite, selected or not."""
        with self.progress("Listing the cases", None) as doing, doing(selection.suite.name):
            return self.executor.cases(selection, self.targets(selection)[0], triton)

    def cases_under_any(self, selection: Selection, tritons: Sequence[Triton]) -> list[CaseInfo]:
        """By the last Triton that can list them. One that breaks a script then fails its cases, and not the command."""
        try:
            return self.cases(selection, tritons[-1] if tritons else None)
        except UserError:
            for other in reversed(tritons[:-1]):
                with suppress(UserError):
                    return self.cases(selection, other)
            raise

    def build(
        self,
        selection: Selection,
        tritons: Sequence[Triton],
        cases: Sequence[CaseInfo] | None = None,
        rivals: Sequence[Triton] = (),
    ) -> list[Build]:
        """By target, case, configuration and Triton. `cases` stands in for those that the selection would choose.

        `rivals` list the cases if none of `tritons` can.
        """
        if cases is None:
            listed = {case.name: case for case in self.cases_under_any(selection, [*rivals, *tritons])}
            cases = [listed[name] for name in selection.choose(list(listed))]
        targets = self.targets(selection)
        configs = {case.name: selection.configs or default_configs(selection.suite, case.name) for case in cases}
        # The base is always built, to tell whether a setting does anything. Orders that share a worker stand together.
        orders = [
            Order(selection.suite, case, target, triton, config)
            for triton in reversed(tritons)
            for config in {each.name: each for each in chain([Config()], *configs.values())}.values()
            for target in targets
            for case in cases
            if config.name == BASE_CONFIG or config in configs[case.name]
        ]
        builds = self._each("Building", self.executor.build, orders, lambda order: order.case.name)
        built = {(b.target, b.case.name, b.triton.name, b.config.name): b for b in builds}
        builds = [
            noting_if_idle(*(built[target.name, case.name, triton.info.name, c] for c in (config.name, BASE_CONFIG)))
            for target, case in product(targets, cases)
            for config, triton in product(configs[case.name], tritons)
        ]
        return builds if selection.configs else without_absent_headlines(builds)

    def describe(self, builds: Sequence[Build]) -> Run:
        """What is known without running anything."""
        return Run(
            self.machine, builds, [SampledResult(result_of(build, Check("ok", "Built only."))) for build in builds]
        )

    def evaluate(
        self,
        builds: Sequence[Build],
        goal: Goal,
        last_runs: Sequence[LastRun | None] = (),
        journal: Journal | None = None,
    ) -> Run:
        """The model runs last, so that it never keeps the host busy while something is timed."""
        return self.predict(self.check_and_time(builds, goal, last_runs, journal))

    def check_and_time(
        self,
        builds: Sequence[Build],
        goal: Goal,
        last_runs: Sequence[LastRun | None] = (),
        journal: Journal | None = None,
    ) -> Run:
        """Checks every build, and times those of a case together where their GPU is present."""
        groups = defaultdict(list)
        for index, build in enumerate(builds):
            on_gpu = self.present is not None and build.target == self.present.name
            groups[build.case.name if on_gpu else None].append(index)
        elsewhere = groups.pop(None, [])
        sampled = dict(zip(elsewhere, self._check_all([builds[i] for i in elsewhere]), strict=True))

        def time_group(indices: list[int]) -> list[SampledResult]:
            group, lasts = [builds[i] for i in indices], [last_runs[i] if last_runs else None for i in indices]
            measure = partial(self.executor.time, group, goal, lasts)
            what = [(b.case, b.triton.name, b.config.name, replace(b.artifact, metrics={})) for b in group]
            return journal.once((what, goal.block), measure) if journal else measure()

        timed = self._each("Timing", time_group, list(groups.values()), lambda i: builds[i[0]].case.name, on_gpu=True)
        for indices, found in zip(groups.values(), timed, strict=True):
            sampled.update(zip(indices, found, strict=True))
        return Run(self.machine, builds, [sampled[index] for index in range(len(builds))])

    def predict(self, run: Run, keeps_listings: bool = False) -> Run:
        """With the cycle model's figures. Where no GPU picked the autotune configurations, the model does."""
        sampled, forecasts = list(run.sampled), {}
        wanted = {index: result for index, result in enumerate(run.results) if is_predictable(result)}
        on_gpu = {
            index for index, result in wanted.items() if result.timing or result.checked == "gpu" or result.native
        }
        builds = {i: as_picked(run.builds[i], result) if i in on_gpu else run.builds[i] for i, result in wanted.items()}
        keys = {index: (build.target, build.code_hash, build.check_hash) for index, build in builds.items()}
        distinct = {keys[index]: build for index, build in builds.items()}
        found = self._each("Predicting", self.executor.predict, list(distinct.values()), lambda build: build.case.name)
        by_key = dict(zip(distinct, found, strict=True))
        for index, result in wanted.items():
            if index in on_gpu:
                predicted = with_prediction(result, by_key[keys[index]])
            else:
                forecasts[index] = by_key[keys[index]]
                predicted = with_best_prediction(result, builds[index].artifact, forecasts[index])
            if keeps_listings:
                forecast = by_key[keys[index]]
                listing = listing_blob(builds[index].artifact, forecast, forecast.best_picks)
                predicted = replace(predicted, listing=listing)
            sampled[index] = replace(sampled[index], result=predicted)
        return Run(run.machine, run.builds, sampled, forecasts=forecasts)

    def hold(self, pairs: Sequence[tuple[Build, Build]]) -> list[Agreement]:
        """Holds the outputs of each pair's second build against its first's."""
        on_gpu = any(self.present and new.target == self.present.name for _, new in pairs)
        return self._each(
            "Comparing outputs", lambda pair: self.executor.hold(*pair), pairs, lambda pair: pair[1].case.name, on_gpu
        )

    def record(
        self,
        builds: Sequence[Build],
        store: Store,
        goal: ForRecord | None = None,
        source: Literal["flopwatch", "asv"] = "flopwatch",
    ) -> Run:
        """Evaluates for the history, and stores the record. If it is killed, the same call goes on from there."""
        store.check_accepts(self.machine)
        journal = Journal(store, self.machine)
        machine = continued(self.machine, store)
        run = self.check_and_time(builds, goal or ForRecord(), find_last_runs(store, machine, builds), journal)
        run = self.predict(run, keeps_listings=True)
        run.machine, run.source = machine, source
        if builds:
            with journal.storing(run.record.id):
                run.save(store)
        return run

    def _check_all(self, builds: Sequence[Build]) -> list[SampledResult]:
        # Equal binaries are checked once, even when the cache is empty and the workers start together.
        hashes = [(b.target, b.case.name, b.code_hash, b.check_hash, b.small_hash, b.assertions_hash) for b in builds]
        keys = [each if build.code_hash else id(build) for each, build in zip(hashes, builds, strict=True)]
        distinct = {key: build for key, build in zip(keys, builds, strict=True) if build.artifact.status == "ok"}
        found = self._each("Checking", self.executor.check, list(distinct.values()), lambda build: build.case.name)
        checks = dict(zip(distinct, found, strict=True))
        return [SampledResult(result_of(b, checks.get(key, Check("ok")))) for key, b in zip(keys, builds, strict=True)]

    def _each(
        self,
        title: str,
        function: Callable[[Job], Answer],
        jobs: Sequence[Job],
        name: Callable[[Job], str],
        on_gpu: bool = False,
    ) -> list[Answer]:
        if not jobs:
            return []
        with self.progress(title, len(jobs)) as doing:

            def counted(job: Job) -> Answer:
                with doing(name(job)):
                    return function(job)

            return self.executor.map(counted, jobs, on_gpu)
