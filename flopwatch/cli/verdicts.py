"""`flopwatch compare`, `gate` and `bisect`."""

from typing import Annotated

import typer

from ..core.schema import Figure
from . import options as o


def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A release, commit, wheel, folder or 'installed'.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Another.")],
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    old_config: Annotated[
        str | None, typer.Option(metavar="NAME", help="Build OLD with this, and NEW with each --config.")
    ] = None,
    shard: o.ShardOf = None,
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
    junit: o.JunitFile = None,
    diff: o.ShowDiff = False,
    as_json: o.AsJson = False,
    results: o.IgnoredResults = None,
) -> None:
    """Compare two Tritons side by side, and say why a case changed."""
    from ..compare import pairs as comparing
    from ..core.text import code, short
    from ..pipeline.project import Project
    from ..report.verdicts import as_markdown
    from .session import goal_of, open_pipeline
    from .show_verdicts import show_verdicts, write_reports

    project = Project(suite=suite, targets=targets, triton_repo=triton_repo, build_command=build_command, floor=floor)
    goal = goal_of(project, metric, budget)
    selections = [
        project.selection(patterns, names, shard) for names in ([old_config] if old_config else configs, configs)
    ]
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        before, after = (
            project.builds(pipeline, s, [spec], bundle) for s, spec in zip(selections, (old, new), strict=True)
        )
        judgements = comparing.compare(pipeline, comparing.paired(before, after, bool(old_config)), goal)
    text = as_markdown(judgements, "The comparison", f"Triton {code(short(new))} against {code(short(old))}.")
    status = show_verdicts(judgements, f"Triton {short(new)} against {short(old)}.", as_json, diff)
    write_reports(judgements, text, markdown, junit)
    raise typer.Exit(status)


def gate(
    base: Annotated[str, typer.Option(metavar="REV", help="The branch that the change is meant for.")],
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    shard: o.ShardOf = None,
    specs: o.Tritons = None,
    triton_repo: o.TritonRepo = None,
    build_command: o.BuildCommand = None,
    require_gpu: Annotated[bool, typer.Option("--require-gpu", help="An untimed change is inconclusive.")] = False,
    floor: o.Floor = None,
    metric: o.ByFigure = Figure.PAIRED,
    budget: o.Budget = None,
    results: o.Results = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    check_seconds: o.CheckSeconds = None,
    markdown: o.MarkdownFile = None,
    junit: o.JunitFile = None,
    diff: o.ShowDiff = False,
    as_json: o.AsJson = False,
) -> None:
    """Compare the working tree's suite with that of its merge base, and fail if a case got worse."""
    from ..compare.gate import gate as gating
    from ..core.errors import log
    from ..pipeline.project import Project
    from ..report.gate import ACCEPT_ADVICE, accept_commands, describe_sides, gate_markdown
    from .session import goal_of, open_pipeline
    from .show_verdicts import show_verdicts, write_reports

    project = Project(
        suite=suite, targets=targets, triton_repo=triton_repo, build_command=build_command, floor=floor, results=results
    )
    selection, goal = project.selection(patterns, configs, shard), goal_of(project, metric, budget)
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        done = gating.gate(pipeline, project, selection, base, goal, specs or (), require_gpu)
    status = show_verdicts(done.judgements, describe_sides(done), as_json, diff)
    if commands := accept_commands(done):
        log.info("%s\n  %s", ACCEPT_ADVICE, "\n  ".join(commands))
    write_reports(done.judgements, gate_markdown(done), markdown, junit)
    raise typer.Exit(status)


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
