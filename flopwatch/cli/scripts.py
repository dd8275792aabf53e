"""Writes the scripts that go with a report of `compare` or `bisect`."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..build.builder import Builder
from ..build.builds import Build
from ..check.without_gpu import EMULATOR_FOR_BUILDS
from ..compare.verdict import Judgement, Verdict
from ..core.errors import UserError, log
from ..core.workers import Pool
from ..pipeline.executors.executor import Limits
from ..pipeline.project import Project
from ..report.scripts.writing import Script, Subject, make_scripts, without_script
from ..report.verdicts import label
from ..targets import TARGETS, Target
from ..tritons import Triton
from .progress import progress


class Finding(NamedTuple):
    """A judgement with the builds of its two sides, and the specs of their Tritons."""

    judgement: Judgement
    old: Build | None
    new: Build | None
    specs: tuple[str, str]


class ScriptWriter(NamedTuple):
    project: Project
    limits: Limits
    # The GPU that the builds were made for, if there was one.
    present: Target | None
    from_bundle: bool

    def write(self, findings: Sequence[Finding], report: Path | None, folder: Path | None) -> list[Script]:
        """For each finding that is wrong or failed, into the folder or else beside the report."""
        faulty = [each for each in findings if each.judgement.verdict in (Verdict.WRONG, Verdict.FAILED)]
        if not faulty or not (report or folder):
            return []
        file = report if report and _is_file(report) else None
        if folder := folder or (file and file.parent):
            log.info("Writing scripts (%d).", len(faulty))
            with closing(Pool(self.limits.workers)) as pool, progress("Writing scripts", None):
                subjects = list(map(self._subject, faulty))
                prefix = file.stem if file else "reproduce"
                scripts = make_scripts(
                    Builder(pool, self.limits.timeout, EMULATOR_FOR_BUILDS), subjects, folder, prefix
                )
        else:
            why = "the report is not a file that a script could lie beside. Give --scripts a folder"
            scripts = [without_script(each.judgement.result, why) for each in faulty]
        for script in scripts:
            written = f"{script.path} reproduces it. " if script.path else ""
            log.info("%s: %s%s", label(script.result), written, script.remark)
        return scripts

    def _subject(self, finding: Finding) -> Subject:
        judgement, old, new, (old_spec, new_spec) = finding
        assert new is not None
        target = self.present if self.present and self.present.name == new.target else TARGETS[new.target]
        was_fine = judgement.old is not None and judgement.old.result.status == "ok"
        good = self._triton(old, old_spec) if old and was_fine and old.config == new.config else None
        result = judgement.result
        if judgement.outputs_differ and judgement.agreement:
            tuned = new.artifact.problem and new.artifact.problem.recipe.label(judgement.agreement.picks)
            result = replace(result, status="wrong", reason=judgement.causes[0], tuned=tuned)
        return Subject(result, new, target, self._triton(new, new_spec), good, judgement.outputs_differ)

    def _triton(self, build: Build, spec: str) -> Triton | None:
        """With a bundle, nothing is fetched or built: that machine may have no means to."""
        if not self.from_bundle:
            return self.project.provider.get(spec)
        with suppress(UserError):
            # A bundle may come from elsewhere, so only variables that this project itself sets may reach a worker.
            if self.project.settings.config(build.config.name).variables == build.config.variables:
                installed = self.project.provider.get("installed")
                return installed if installed.info.id == build.triton.id else None
        return None


def _is_file(report: Path) -> bool:
    """/dev/stdout is none, even where it leads to one."""
    return report.absolute().parts[1:2] != ("proc",) and (
        report.absolute().parent not in (Path("/dev"), Path("/dev/fd")) and (report.is_file() or not report.exists())
    )
