"""`flopwatch compare`."""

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
    index: o.PackageIndex = None,
    bundle: o.FromBundle = None,
    require_check: o.RequireCheck = False,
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
    junit: o.JunitFile = None,
    diff: o.ShowDiff = False,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
    results: o.Results = None,
) -> None:
    """Compare two Tritons side by side, and say why a case changed."""
    from ..compare import pairs as comparing
    from ..compare.requirements import requiring_check
    from ..compare.verdict import worst_first
    from ..core.text import code, short
    from ..pipeline.project import Project
    from ..report.commands import advised, outputs_remedies
    from ..report.next_steps import Advisor
    from ..report.scripts.markdown import listed
    from ..report.verdicts import as_markdown
    from ..store.triage import Triage
    from .scripts import Finding, ScriptWriter
    from .session import goal_of, limits_of, open_pipeline
    from .show_moves import program, specs_by_name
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
    goal = goal_of(project, metric, budget)
    selections = [
        project.selection(patterns, names, shard) for names in ([old_config] if old_config else configs, configs)
    ]
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        before = project.builds(pipeline, selections[0], [old], bundle, rival=new)
        after = project.builds(pipeline, selections[1], [new], bundle, rival=old)
        pairs = comparing.paired(before, after, bool(old_config))
        judgements = comparing.compare(pipeline, pairs, goal, triage=Triage(project.store.path))
        writer = ScriptWriter(project, limits_of(jobs, timeout), pipeline.present, bool(bundle))
    judgements = list(map(requiring_check, judgements)) if require_check else judgements
    sides, unsupported = f"Triton {code(short(new))} against {code(short(old))}.", len(pairs) - len(judgements)
    status = show_verdicts(judgements, f"Triton {short(new)} against {short(old)}.", as_json, diff, unsupported)
    if before and after and judgements and not (as_json or old_config):
        tritons = before[0].triton, after[0].triton
        by_name = specs_by_name(tritons, (old, new))
        advisor = Advisor(program(), project.settings, by_name, bundle, results, check_seconds)
        show_remedies(advisor.after_compare(worst_first(judgements)[0], *tritons))
    show_remedies(remedies := outputs_remedies(judgements, results))
    by_series = {pair[1].series: pair for pair in pairs if pair[1]}
    findings = [
        Finding(each, *by_series[each.result.case, each.result.target, each.result.config], (old, new))
        for each in worst_first(judgements)
        if each.new
    ]
    scripts = listed(writer.write(findings, markdown, scripts_folder))
    footer = "\n\n".join(filter(None, [advised(remedies), scripts]))
    text = as_markdown(judgements, "The comparison", sides, footer, unsupported, whole=diff)
    write_reports(judgements, text, markdown, junit)
    raise typer.Exit(status)
