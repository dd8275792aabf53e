"""`flopwatch bisect`."""

from typing import Annotated

import typer

from ..core.schema import Figure
from . import options as o


def bisect(
    good: Annotated[str, typer.Option(metavar="SPEC", help="A release or commit at which the case is fine.")],
    bad: Annotated[str, typer.Option(metavar="SPEC", help="One at which it is not.")],
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    triton_repo: o.TritonRepo = None,
    build_command: o.BuildCommand = None,
    bundle: o.FromBundle = None,
    floor: o.Floor = None,
    metric: o.ByFigure = Figure.PAIRED,
    budget: o.Budget = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    check_seconds: o.CheckSeconds = None,
    markdown: o.MarkdownFile = None,
    as_json: o.AsJson = False,
    results: o.IgnoredResults = None,
) -> None:
    """Find the first bad Triton release or commit, and write a report for an upstream issue."""
    from ..compare.bisect.bisection import bisect_bundle, bisect_tritons
    from ..pipeline.project import Project
    from ..report import bisection as report
    from ..report.commands import locating
    from .console import print_json, say
    from .session import goal_of, open_pipeline
    from .show_verdicts import write_report

    project = Project(suite=suite, targets=targets, triton_repo=triton_repo, build_command=build_command, floor=floor)
    selection, goal = project.selection(patterns, configs), goal_of(project, metric, budget)
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        if bundle:
            done = bisect_bundle(pipeline, bundle, selection, good, bad, goal)
        else:
            done = bisect_tritons(pipeline, project, selection, good, bad, goal)
    text = report.as_markdown(
        done, locating(project.settings) + (["--metric", metric] if metric is Figure.SUSTAINED else [])
    )
    if as_json:
        print_json(report.as_json(done))
    else:
        say(text)
    if markdown:
        write_report(markdown, text.encode())
    raise typer.Exit(done.status)
