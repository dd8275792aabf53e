"""`flopwatch list`, `build` and `run`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import log
from . import options as o


def list_cases(
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    shard: o.ShardOf = None,
    specs: o.Tritons = None,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
) -> None:
    """List the cases of a suite, and the targets that each is for."""
    from ..pipeline.project import Project
    from ..suites.finding import SuiteKind, kind_of_suite
    from .console import print_json, print_table
    from .session import open_pipeline

    project = Project(suite=suite, targets=targets)
    selection = project.selection(patterns, shard=shard)
    # A list of cases can be read with no Triton at all, but a script or a test has to run.
    tritons = project.tritons(specs) if specs or kind_of_suite(selection.suite) is not SuiteKind.CASES else []
    with open_pipeline(1, None) as pipeline:
        listed = {case.name: case for case in pipeline.cases_under_any(selection, tritons)}
    cases = [listed[name] for name in selection.choose(list(listed))]
    cases = [case for case in cases if not targets or set(selection.targets) & set(case.targets)]
    if as_json:
        print_json([{"case": case.name, "targets": case.targets} for case in cases])
    else:
        print_table(["Case", "Targets", "From Triton"], ([c.name, " ".join(c.targets), c.min_triton] for c in cases))


def build(
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    shard: o.ShardOf = None,
    specs: o.Tritons = None,
    triton_repo: o.TritonRepo = None,
    build_command: o.BuildCommand = None,
    index: o.PackageIndex = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the builds here, for `run --bundle` elsewhere.")
    ] = None,
    results: o.IgnoredResults = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
) -> None:
    """Compile cases for a GPU that need not be present. Nothing is checked, timed or stored."""
    from ..build.bundle import save_bundle
    from ..pipeline.project import Project
    from .session import open_pipeline
    from .show_results import show_results

    project = Project(
        suite=suite, targets=targets, triton_repo=triton_repo, build_command=build_command, index=index or None
    )
    selection = project.selection(patterns, configs, shard)
    with open_pipeline(jobs, timeout, None, dask, project) as pipeline:
        builds = pipeline.build(selection, project.tritons(specs))
        described = pipeline.describe(builds)
    log.info("Compiled %d of %d; the rest were cached or unsupported.", sum(b.compiled for b in builds), len(builds))
    if bundle:
        save_bundle(bundle, builds)
        log.info("Wrote %s.", bundle)
    raise typer.Exit(show_results(described.results, as_json))


def run(
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    shard: o.ShardOf = None,
    specs: o.Tritons = None,
    triton_repo: o.TritonRepo = None,
    build_command: o.BuildCommand = None,
    index: o.PackageIndex = None,
    bundle: o.FromBundle = None,
    results: o.Results = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    dask: o.Dask = None,
    check_seconds: o.CheckSeconds = None,
    settle_seconds: o.SettleSeconds = None,
    block_seconds: o.BlockSeconds = None,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
) -> None:
    """Build and check cases, time them where their GPU is present, predict AMD's, and store a record.

    With more than one --triton, it ends with what moving from each to the next does.
    """
    from ..asv.view import refresh_or_warn
    from ..compare.moves import moves_in
    from ..measure.goal import ForRecord
    from ..pipeline.model_errors import measured_cycles
    from ..pipeline.project import Project
    from ..report.next_steps import Advisor
    from .session import open_pipeline
    from .show_moves import program, show_moves, specs_by_name
    from .show_results import show_results

    project = Project(
        suite=suite,
        targets=targets,
        triton_repo=triton_repo,
        build_command=build_command,
        index=index or None,
        results=results,
        settle_seconds=settle_seconds,
        block_seconds=block_seconds,
    )
    selection, store, goal = project.selection(patterns, configs, shard), project.store, project.goal(ForRecord)
    with open_pipeline(jobs, timeout, check_seconds, dask, project) as pipeline:
        store.check_accepts(pipeline.machine)
        builds = project.builds(pipeline, selection, specs, bundle)
        done = pipeline.record(builds, store, goal)
    refresh_or_warn(store)
    status = show_results(done.results, as_json, measured_cycles(store, done.results))
    for target in dict.fromkeys(build.target for build in builds if build.target != done.machine.target):
        log.info("Nothing was timed for %s: there is no such GPU here.", target)
    if builds:
        log.info("Stored record %s in %s.", done.record.id, store.path)
    if not as_json and (moves := list(moves_in(done, goal.floor))):
        by_name = specs_by_name(done.record.tritons, specs)
        show_moves(moves, Advisor(program(), project.settings, by_name, bundle, results, check_seconds))
    raise typer.Exit(status)
