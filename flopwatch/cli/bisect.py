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
    index: o.PackageIndex = None,
    bundle: o.FromBundle = None,
    floor: o.Floor = None,
    metric: o.ByFigure = Figure.AUTO,
    budget: o.Budget = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    check_seconds: o.CheckSeconds = None,
    settle_seconds: o.SettleSeconds = None,
    block_seconds: o.BlockSeconds = None,
    markdown: o.MarkdownFile = None,
    scripts_folder: o.ScriptsFolder = None,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
    results: o.Results = None,
) -> None:
    """Find the first bad Triton release or commit, and write a report for an upstream issue."""
    from ..compare.bisect.bisection import bisect_bundle, bisect_tritons
    from ..pipeline.project import Project
    from ..report import bisection as report
    from ..report.commands import locating, outputs_remedies
    from ..store.triage import Triage
    from .console import print_json, say
    from .scripts import Finding, ScriptWriter
    from .session import goal_of, limits_of, open_pipeline
    from .show_verdicts import show_remedies, write_report

    project = Project(
        suite=suite,
        targets=targets,
        triton_repo=triton_repo,
        build_command=build_command,
        index=index or None,
        floor=floor,
        results=results,
        settle_seconds=settle_seconds,
        block_seconds=block_seconds,
    )
    selection, goal = project.selection(patterns, configs), goal_of(project, metric, budget)
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        if bundle:
            done = bisect_bundle(pipeline, bundle, selection, good, bad, goal, Triage(project.store.path))
        else:
            done = bisect_tritons(pipeline, project, selection, good, bad, goal)
        writer = ScriptWriter(project, limits_of(jobs, timeout), pipeline.present, bool(bundle))
    findings = [
        Finding(each.judgement, *each.builds, (each.boundary.last_good, each.boundary.suspects[-1]))
        for each in done.culprits
        if each.builds
    ]
    scripts = writer.write(
        findings + [Finding(*each, (good, bad)) for each in done.other_faults], markdown, scripts_folder
    )
    options = locating(project.settings) + (["--metric", metric] if metric is not Figure.AUTO else [])
    text = report.as_markdown(done, options, scripts)
    if as_json:
        print_json(report.as_json(done))
    else:
        say(text)
    show_remedies(outputs_remedies(done.ends, results))
    if markdown:
        write_report(markdown, text.encode())
    raise typer.Exit(done.status)
