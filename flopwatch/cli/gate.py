"""`flopwatch gate`."""

from typing import Annotated

import typer

from ..core.schema import Figure
from . import options as o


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
    index: o.PackageIndex = None,
    require_gpu: Annotated[bool, typer.Option("--require-gpu", help="An untimed change is inconclusive.")] = False,
    require_check: o.RequireCheck = False,
    floor: o.Floor = None,
    metric: o.ByFigure = Figure.AUTO,
    budget: o.Budget = None,
    results: o.Results = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    check_seconds: o.CheckSeconds = None,
    settle_seconds: o.SettleSeconds = None,
    block_seconds: o.BlockSeconds = None,
    markdown: o.MarkdownFile = None,
    junit: o.JunitFile = None,
    diff: o.ShowDiff = False,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
) -> None:
    """Compare the working tree's suite with that of its merge base, and fail if a case got worse."""
    from ..compare.gate import gate as gating
    from ..pipeline.project import Project
    from ..report.gate import describe_sides, gate_markdown, remedies
    from .session import goal_of, open_pipeline
    from .show_verdicts import show_remedies, show_verdicts, write_reports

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
    selection, goal = project.selection(patterns, configs, shard), goal_of(project, metric, budget)
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        done = gating.gate(pipeline, project, selection, base, goal, specs or (), require_gpu, require_check)
    status = show_verdicts(done.judgements, describe_sides(done), as_json, diff, done.unsupported)
    show_remedies(remedies(done, results))
    write_reports(done.judgements, gate_markdown(done, results, diff), markdown, junit)
    raise typer.Exit(status)
