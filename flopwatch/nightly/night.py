"""The phases of a night. Each can run alone, on its own machine, and any number of times."""

import os
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from ..asv.view import refresh_view
from ..build.builds import Build
from ..core.errors import Exit, UserError, log
from ..core.settings import load_settings
from ..history import History, load_history
from ..history.changes import analyse
from ..measure.goal import ForRecord
from ..pipeline import Pipeline
from ..pipeline.executors.local import LocalExecutor
from ..pipeline.project import Project
from ..report.site import export
from ..report.views.catalogue import whole_scope
from ..store.triage import Triage
from ..targets import target_named
from .alerts import Alert, culprit_alerts, runner_alerts
from .branch import ResultsBranch
from .culprits import Trouble, bisect_new, troubles
from .doctor import examine
from .github import GitHub
from .notify import post_news, sync_issues
from .plan import tonights_tritons

WEBHOOK_VARIABLE = "FLOPWATCH_WEBHOOK"


class Night:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.settings = project.settings.nightly
        self.results = project.store.path

    @cached_property
    def branch(self) -> ResultsBranch | None:
        return ResultsBranch(self.settings.remote, self.settings.results_branch) if self.settings.remote else None

    def whole(self, pipeline: Pipeline, backfill: int = 0) -> Exit:
        """A phase that fails does not keep the later ones from saving and telling what there is."""
        errors, alerts = [], []
        phases: list[Callable[[], object]] = [
            lambda: self.examine(pipeline),
            self.pull,
            lambda: self.run(pipeline, backfill),
            self.publish,
            lambda: self.bisect(pipeline),
            lambda: alerts.extend(self.report()),
        ]
        for phase in phases:
            try:
                phase()
            except UserError as error:
                errors.append(str(error))
        if errors:
            raise UserError("\n".join(dict.fromkeys(errors)))
        return Exit.PROBLEM if alerts else Exit.FINE

    def examine(self, pipeline: Pipeline) -> None:
        """The night goes on whatever the doctor finds. A cluster's GPUs are not this machine's to examine."""
        if isinstance(pipeline.executor, LocalExecutor):
            for check, status, found, remedy in examine(gpu=pipeline.executor.gpu):
                if status != "ok":
                    log.warning("The doctor reports a %s (%s): %s. %s", status, check, found.rstrip("."), remedy)

    def pull(self) -> None:
        if self.branch:
            log.info("Fetched %d new files of results.", self.branch.pull(self.results))

    def build(self, pipeline: Pipeline, backfill: int = 0) -> list[Build]:
        selection = self.project.selection(self.settings.cases, self.settings.configs)
        return pipeline.build(
            selection, tonights_tritons(self.project.provider, self._history(), self.settings.triton_branch, backfill)
        )

    def run(self, pipeline: Pipeline, backfill: int = 0) -> None:
        pipeline.record(self.build(pipeline, backfill), self.project.store, self.project.goal(ForRecord))
        refresh_view(self.project.store)

    def bisect(self, pipeline: Pipeline) -> None:
        bisect_new(pipeline, self.project, self._troubles(self._history()), self.settings.bisections)

    def outbox(self, folder: Path) -> None:
        """Copies out all that is not published yet, from earlier nights too."""
        if not self.branch:
            raise UserError("Without a results branch nothing is waiting to be published. Give --remote.")
        for name in self.branch.unpublished(self.results):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.results / name, folder / name)

    def publish(self) -> None:
        if self.branch:
            log.info("Published %d files.", self.branch.publish(self.results))

    def report(self) -> list[Alert]:
        """Publishes, writes the site, and brings the issues and the webhook up to date."""
        self.publish()
        history = self._history()
        runners = [target_named(name).name for name in self.settings.runners]
        alerts = culprit_alerts(self._troubles(history), self.results) + runner_alerts(history, runners)
        for alert in alerts:
            log.warning("%s", alert.title)
        if self.settings.site:
            export(
                whole_scope(history, self._triage(), self.project.settings.valid_floor),
                Path(self.settings.site),
                self.settings.site_url,
            )
        # With no history, every issue would look recovered.
        if self.settings.repository and (alerts or len(history.points)):
            sync_issues(GitHub(self.settings.repository), alerts)
        if url := os.environ.get(WEBHOOK_VARIABLE):
            try:
                post_news(url, alerts, self.results)
            finally:
                self.publish()
        return alerts

    def _history(self) -> History:
        history = load_history(self.results)
        for problem in history.damaged:
            log.warning("%s It is skipped.", problem)
        return history

    def _triage(self) -> Triage:
        """What the gate accepted lies in the checkout's own results folder."""
        return Triage(*dict.fromkeys([self.results, load_settings().results_folder]))

    def _troubles(self, history: History) -> list[Trouble]:
        return troubles(history, analyse(history, self._triage(), self.project.settings.valid_floor))
