"""`flopwatch nightly` and `doctor`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import Exit, UserError
from . import options as o


class Phase(StrEnum):
    ALL = "all"
    PULL = "pull"
    BUILD = "build"
    BISECT = "bisect"
    OUTBOX = "outbox"
    REPORT = "report"


def nightly(
    phase: Annotated[Phase, typer.Argument(case_sensitive=False, help="One phase alone, for a workflow.")] = Phase.ALL,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The bundle of `build`, or the folder of `outbox`.")
    ] = None,
    backfill: Annotated[
        int, typer.Option(min=0, max=60, metavar="NIGHTS", help="Also run those of them that were missed.")
    ] = 0,
    follow: Annotated[
        str | None,
        typer.Option(metavar="PACKAGE_OR_DIR", help="Follow these wheels.", show_default="Triton's main branch"),
    ] = None,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="Also alert on code that was not timed and looks slower.")
    ] = False,
    remote: Annotated[str | None, typer.Option(metavar="NAME_OR_URL", help="Where the results branch is.")] = None,
    repository: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Where to keep GitHub issues.")] = None,
    site: Annotated[str | None, typer.Option(metavar="DIR", help="Where to write the static site.")] = None,
    runners: Annotated[
        list[str] | None, typer.Option("--expect", metavar="TARGET", help="Report it if it timed nothing. Repeatable.")
    ] = None,
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    triton_repo: o.TritonRepo = None,
    build_command: o.BuildCommand = None,
    index: o.PackageIndex = None,
    results: o.Results = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    verbose: o.Verbose = False,
) -> None:
    """Follow Triton for one night: run, publish, bisect what got worse, and report. See docs/reference/nightly.md."""
    from ..core.settings import load_settings, overridden
    from ..nightly.night import Night
    from ..pipeline.project import Project
    from ..tritons.provider import followed_folder
    from .session import open_pipeline

    settings = load_settings()
    own = overridden(
        settings.nightly,
        follow=follow or None,
        suspects=suspects or None,
        remote=remote,
        repository=repository,
        site=site,
        runners=runners,
        cases=patterns,
        configs=configs,
    )
    project = Project(
        settings,
        suite=suite,
        targets=targets,
        triton_repo=triton_repo,
        build_command=build_command,
        index=followed_folder(own.follow) or index or None,
        results=results,
        nightly=own,
    )
    night = Night(project)
    if phase in (Phase.BUILD, Phase.OUTBOX) and out is None:
        raise UserError(f"`flopwatch nightly {phase}` needs --out, to say where to write.")
    if phase in (Phase.ALL, Phase.BUILD, Phase.BISECT):
        with open_pipeline(jobs, timeout, dask=dask, project=project) as pipeline:
            if phase is Phase.ALL:
                raise typer.Exit(night.whole(pipeline, backfill))
            if phase is Phase.BUILD and out:
                night.bundle(pipeline, out, backfill)
            else:
                night.bisect(pipeline)
    elif phase is Phase.OUTBOX and out:
        night.outbox(out)
    elif phase is Phase.REPORT:
        raise typer.Exit(night.report())
    else:
        night.pull()


def doctor(as_json: o.AsJson = False, results: o.IgnoredResults = None) -> None:
    """Check that this machine is fit to be a runner, and say how to mend what is not."""
    from ..nightly.doctor import examine
    from .console import print_json, print_table, say

    diagnoses = examine()
    if as_json:
        print_json([diagnosis._asdict() for diagnosis in diagnoses])
    else:
        print_table(["Check", "Status", "Found"], (diagnosis[:3] for diagnosis in diagnoses))
        for diagnosis in (diagnosis for diagnosis in diagnoses if diagnosis.remedy):
            say(f"\n{diagnosis.check}: {diagnosis.remedy}")
    raise typer.Exit(Exit.PROBLEM if any(diagnosis.status == "fault" for diagnosis in diagnoses) else Exit.FINE)
