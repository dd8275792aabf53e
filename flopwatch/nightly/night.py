"""The phases of a night. Each can run alone, on its own machine, and any number of times."""

import os
import shutil
import time
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from ..asv.view import refresh_or_warn
from ..build.builds import Build
from ..build.bundle import save_bundle
from ..core import cache
from ..core.errors import Exit, UserError, log
from ..core.files import digest_of
from ..core.pruning import prune
from ..core.settings import load_settings
from ..core.text import counted, short
from ..history import History
from ..history.changes import BROKEN, Report, analyse
from ..history.records import read_records
from ..measure.goal import ForRecord
from ..pipeline import Pipeline
from ..pipeline.executors.local import LocalExecutor
from ..pipeline.journal import JOURNAL_SECTION, MAX_AGE_SECONDS
from ..pipeline.project import Project
from ..pipeline.run import recent_records
from ..report.site import export
from ..report.views.catalogue import whole_scope
from ..store.names import continued
from ..store.triage import Triage
from ..targets import target_named
from ..tritons import Triton
from .alerts import Alert, culprit_alerts, outage_alerts, runner_alerts
from .branch import ResultsBranch
from .culprits import bisect_new
from .doctor import examine
from .github import GitHub
from .issues import sync_issues
from .outages import Step, outages_in
from .plan import plan_night
from .steps import Steps
from .troubles import troubles
from .webhook import post_news

WEBHOOK_VARIABLE = "FLOPWATCH_WEBHOOK"
PULL, PUBLISH = "fetch the results branch", "push the results"


class Night:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.settings = project.settings.nightly
        self.results = project.store.path

    @cached_property
    def branch(self) -> ResultsBranch | None:
        return ResultsBranch(self.settings.remote, self.settings.results_branch) if self.settings.remote else None

    def whole(self, pipeline: Pipeline, backfill: int = 0) -> Exit:
        """If it is killed, the same call finishes the night."""
        unfinished = digest_of("night", str(self.results.resolve()))
        with Steps(self.results) as steps:
            began = cache.recall(JOURNAL_SECTION, unfinished, float) or 0
            began = began if 0 <= time.time() - began < MAX_AGE_SECONDS else time.time()
            with steps.taking("examine this machine"):
                cache.remember(JOURNAL_SECTION, unfinished, began)
                self._examine(pipeline)
            with steps.taking(PULL):
                self.pull()
            if builds := self._build(steps, pipeline, backfill):
                machine = continued(pipeline.machine, self.project.store)
                with steps.taking("run the suite", Step("run", machine.name, machine.target)):
                    self._run(pipeline, builds, began)
            with steps.taking(PUBLISH):
                self.publish()
            with steps.taking("bisect"):
                self.bisect(pipeline)
            status = self._report(steps)
            with steps.taking("prune the cache"):
                prune(self.settings.keep_days or None)
                cache.forget(JOURNAL_SECTION, unfinished)
        return status

    def pull(self) -> None:
        if self.branch:
            log.info("Fetched %d new files of results.", self.branch.pull(self.results))

    def bundle(self, pipeline: Pipeline, out: Path, backfill: int = 0) -> None:
        """Of whatever did build."""
        with Steps(self.results) as steps:
            if builds := self._build(steps, pipeline, backfill):
                with steps.taking("write the bundle", Step("suite")):
                    save_bundle(out, builds)

    def bisect(self, pipeline: Pipeline) -> None:
        history = self._history()
        found = troubles(history, self._analysed(history), self.settings.suspects)
        bisect_new(pipeline, self.project, history, found, self.settings.bisections)

    def outbox(self, folder: Path) -> None:
        """Copies out all that is not published yet, from earlier nights too."""
        if not self.branch:
            raise UserError("Without a results branch nothing is waiting to be published. Give --remote.")
        for name in self.branch.unpublished(self.results):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.results / name, folder / name)

    def publish(self) -> None:
        if self.branch:
            log.info("Published %s.", counted(self.branch.publish(self.results), "file"))

    def report(self) -> Exit:
        """Publishes, writes the site, and brings the issues and the webhook up to date."""
        with Steps(self.results) as steps:
            with steps.taking(PULL):
                self.pull()
            return self._report(steps)

    def _examine(self, pipeline: Pipeline) -> None:
        """The night goes on whatever the doctor finds. A cluster's GPUs are not this machine's to examine."""
        if isinstance(pipeline.executor, LocalExecutor):
            for check, status, found, remedy in examine(gpu=pipeline.executor.gpu):
                if status != "ok":
                    log.warning("The doctor reports a %s (%s): %s. %s", status, check, found.rstrip("."), remedy)

    def _build(self, steps: Steps, pipeline: Pipeline, backfill: int) -> list[Build]:
        tritons, builds = list[Triton](), list[Build]()
        with steps.taking("get the Triton to follow", Step("triton")):
            tritons, failure = plan_night(self.project.provider, self._history(), self.settings.follow, backfill)
            if failure:
                raise UserError(failure)
        if tritons:
            log.info("Tonight: %s.", ", ".join(short(triton.info.name) for triton in tritons))
            with steps.taking("build the suite", Step("suite")):
                selection = self.project.selection(self.settings.cases, self.settings.configs)
                try:
                    listed = pipeline.cases(selection, tritons[-1])
                except UserError:
                    # If only tonight's Triton keeps it from being imported, its cases have failed under that one.
                    listed = pipeline.cases(selection)
                by_name = {case.name: case for case in listed}
                builds = pipeline.build(selection, tritons, [by_name[name] for name in selection.choose(list(by_name))])
        return builds

    def _run(self, pipeline: Pipeline, builds: list[Build], began: float) -> None:
        store = self.project.store
        records = recent_records(store, continued(pipeline.machine, store))
        stored = {
            ((result.case, result.target, result.config), result.triton, result.code_hash)
            for record in takewhile(lambda record: record.time.timestamp() >= began, records)
            for result in record.results
        }
        if left := [build for build in builds if (build.series, build.triton.name, build.code_hash) not in stored]:
            pipeline.record(left, store, self.project.goal(ForRecord))
        else:
            log.info("Tonight's results were stored before the night was interrupted.")
        refresh_or_warn(store)

    def _report(self, steps: Steps) -> Exit:
        with steps.taking(PUBLISH):
            self.publish()
        history = self._history()
        alerts = self._alerts(history)
        # With a part of the history missing, what is still open would look recovered.
        may_close = not steps.failed(PULL) and not history.points.empty
        with steps.taking("write the site"):
            if self.settings.site:
                scope = whole_scope(history, self._triage(), self.project.settings.valid_floor)
                export(scope, Path(self.settings.site), self.settings.site_url)
        with steps.taking("update the issues"):
            if self.settings.repository and (alerts or may_close):
                sync_issues(GitHub(self.settings.repository), alerts, may_close)
        if url := os.environ.get(WEBHOOK_VARIABLE):
            with steps.taking("post to the webhook"):
                post_news(url, alerts, self.results, may_close)
            with steps.taking(PUBLISH):
                self.publish()
        return Exit.PROBLEM if alerts else Exit.FINE

    def _alerts(self, history: History) -> list[Alert]:
        report, outages = self._analysed(history), outages_in(self.results)
        alerts = [
            *culprit_alerts(troubles(history, report, self.settings.suspects), self.results),
            *outage_alerts(outages),
            *runner_alerts(history, [target_named(name).name for name in self.settings.runners], outages),
        ]
        for alert in alerts:
            log.warning("%s", alert.title)
        quiet = len(report.losses_aside) + sum(
            notice.aside or (notice.kind == "suspect" and not self.settings.suspects)
            for notice in report.notices
            if notice.kind in (*BROKEN, "suspect") and not notice.accepted
        )
        if quiet:
            log.info("Findings that raise no alert: %d. `flopwatch changes` lists them.", quiet)
        return alerts

    def _history(self) -> History:
        history = read_records([self.results])
        for problem in history.damaged:
            log.warning("%s It is skipped.", problem)
        return history

    def _triage(self) -> Triage:
        """What the gate accepted lies in the checkout's own results folder."""
        return Triage(self.results, load_settings().results_folder)

    def _analysed(self, history: History) -> Report:
        return analyse(history, self._triage(), self.project.settings.valid_floor)
