"""`flopwatch profile`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import UserError, log
from . import options as o

FromFiles = Annotated[
    Path | None,
    typer.Option(
        "--from",
        metavar="DIR",
        help="Read what a profiler wrote, and run nothing on the GPU: rocprofv3's kernel traces, counters and thread "
        "traces, or Nsight Compute's raw page as CSV.",
    ),
]
Keep = Annotated[Path | None, typer.Option("--keep", metavar="DIR", help="Keep the profiler's own files here.")]
Listing = Annotated[bool, typer.Option("--listing", help="Show every instruction of the hot loop, in order.")]


def profile(
    suite: o.Suite = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    specs: o.Tritons = None,
    triton_repo: o.TritonRepo = None,
    build_command: o.BuildCommand = None,
    index: o.PackageIndex = None,
    bundle: o.FromBundle = None,
    files: FromFiles = None,
    keep: Keep = None,
    listing: Listing = False,
    results: o.Results = None,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    check_seconds: o.CheckSeconds = None,
    as_json: o.AsJson = False,
    verbose: o.Verbose = False,
) -> None:
    """Say where a kernel's time goes: as the cycle model predicts it, and as the vendor's profiler measures it."""
    from ..measure.profilers.folders import ProfilerOutput
    from ..pipeline.profiles import Profile, read_profiles
    from ..pipeline.profiling import Profiling
    from ..pipeline.project import Project
    from ..targets import TARGETS, target_named
    from .session import open_pipeline
    from .show_profiles import show_profiles

    has_cases = bool(patterns or suite or bundle)
    if not (has_cases or files):
        raise UserError("Say what to profile: a case with -k, or a profiler's files with --from.")
    if files and keep:
        raise UserError("--from runs no profiler, so there is nothing for --keep. Leave one of them out.")
    if files and len({target_named(name).name for name in targets or ()}) > 1:
        raise UserError("A profiler's files are of one kind of GPU. Give --target once.")

    output, profiles = files and ProfilerOutput(files), list[Profile]()
    if output and not targets and output.chip and output.chip.target in TARGETS:
        targets = [output.chip.target]
    if has_cases:
        project = Project(
            suite=suite,
            targets=targets,
            triton_repo=triton_repo,
            build_command=build_command,
            index=index or None,
            results=results,
        )
        selection = project.selection(patterns, configs)
        with open_pipeline(jobs, timeout, check_seconds) as pipeline:
            if pipeline.present and not output:
                project.store.check_accepts(pipeline.machine)
            profiling = Profiling(pipeline, project.builds(pipeline, selection, specs, bundle))
            profiles = profiling.predicted() if output else profiling.measured(keep)
            if record := profiling.record(profiles, project.store):
                log.info("Stored record %s in %s.", record.id, project.store.path)
    if output:
        profiles = read_profiles(output, target_named(targets[0]) if targets else None, profiles)
    raise typer.Exit(show_profiles(profiles, as_json, listing))
