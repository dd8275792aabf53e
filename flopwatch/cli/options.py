"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.schema import Figure
from ..targets import DEFAULT_TARGET, TARGETS
from .tracebacks import tracebacks

_WHAT, _TRITON, _HOW, _VERDICT = "What to run", "Which Triton", "How to run it", "How to judge"

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", callback=tracebacks.set_verbose, help="Show each error's traceback.")
]
Results = Annotated[
    Path | None, typer.Option("--results", metavar="DIR", help="The results folder.", show_default="results")
]

Suite = Annotated[
    str | None,
    typer.Option(
        "--suite",
        metavar="PATH",
        help="A Python file or package with CASES, a benchmark script, or a pytest file or folder. "
        "Arguments go in the same quotes: 'bench.py --size 128'.",
        show_default="the built-in suite",
        rich_help_panel=_WHAT,
    ),
]
Patterns = Annotated[
    list[str] | None,
    typer.Option("-k", metavar="TEXT", help="Only cases whose name contains this. Repeatable.", rich_help_panel=_WHAT),
]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        metavar="NAME",
        help=f"One of {', '.join(TARGETS)}. Repeatable.",
        show_default=f"the GPU present, else {DEFAULT_TARGET}",
        rich_help_panel=_WHAT,
    ),
]
Configs = Annotated[
    list[str] | None,
    typer.Option("--config", metavar="NAME", help="Named compiler settings. Repeatable.", rich_help_panel=_WHAT),
]
ShardOf = Annotated[
    str | None, typer.Option("--shard", metavar="i/n", help="Every nth case, from the ith.", rich_help_panel=_WHAT)
]

Tritons = Annotated[
    list[str] | None,
    typer.Option(
        "--triton",
        metavar="SPEC",
        help="A release, commit, package==version, wheel, folder or 'installed'. Repeatable.",
        show_default="the project's pin, else the installed one",
        rich_help_panel=_TRITON,
    ),
]
TritonRepo = Annotated[
    str | None,
    typer.Option(
        "--triton-repo",
        metavar="PATH_OR_URL",
        help="Where commits come from.",
        show_default="upstream",
        rich_help_panel=_TRITON,
    ),
]
PackageIndex = Annotated[
    str | None,
    typer.Option(
        "--index",
        metavar="URL_OR_DIR",
        help="Where package==version comes from: a package index, or a folder of wheels.",
        show_default="pip's",
        rich_help_panel=_TRITON,
    ),
]
BuildCommand = Annotated[
    str | None,
    typer.Option(
        "--build-command",
        metavar="CMD",
        help="Run in a checkout of a commit, it leaves an importable triton in {out}.",
        rich_help_panel=_TRITON,
    ),
]
FromBundle = Annotated[
    Path | None,
    typer.Option("--bundle", metavar="FILE", help="Take the builds from this bundle.", rich_help_panel=_TRITON),
]

Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, help="Builds and checks at once.", show_default="one per core", rich_help_panel=_HOW
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        help="After this long, one compile or another step of a case counts as hung.",
        show_default="300",
        rich_help_panel=_HOW,
    ),
]
Dask = Annotated[
    str | None,
    typer.Option(
        "--dask", metavar="ADDRESS", help="A Dask scheduler to spread the work over, or 'local'.", rich_help_panel=_HOW
    ),
]
CheckSeconds = Annotated[
    float | None,
    typer.Option(
        "--check-seconds",
        metavar="SECONDS",
        help="The emulator's time for one case, and as much again for the cycle model.",
        show_default="60",
        rich_help_panel=_HOW,
    ),
]
SettleSeconds = Annotated[
    float | None,
    typer.Option(
        "--settle-seconds",
        metavar="SECONDS",
        help="How long a side runs before each sustained block. AMD's protocol has 60.",
        show_default="0.1",
        rich_help_panel=_HOW,
    ),
]
BlockSeconds = Annotated[
    float | None,
    typer.Option(
        "--block-seconds",
        metavar="SECONDS",
        help="How long each sustained block lasts. AMD's protocol has 30.",
        show_default="1",
        rich_help_panel=_HOW,
    ),
]

Floor = Annotated[
    float | None,
    typer.Option(
        "--floor",
        metavar="FRACTION",
        help="The least change that matters, for cases that set none.",
        show_default="0.01",
        rich_help_panel=_VERDICT,
    ),
]
ByFigure = Annotated[
    Figure,
    typer.Option(
        "--metric",
        case_sensitive=False,
        help="The figure to judge by. 'auto' is sustained, unless the power cap held neither side down.",
        rich_help_panel=_VERDICT,
    ),
]
Budget = Annotated[
    float | None,
    typer.Option(
        "--budget",
        metavar="SECONDS",
        help="GPU time after which a verdict in doubt is measured no further.",
        show_default="15",
        rich_help_panel=_VERDICT,
    ),
]
RequireCheck = Annotated[
    bool,
    typer.Option(
        "--require-check", help="Changed code that could not be checked is inconclusive.", rich_help_panel=_VERDICT
    ),
]
MarkdownFile = Annotated[
    Path | None, typer.Option("--markdown", "--summary", "--report", metavar="FILE", help="Write a Markdown report.")
]
ScriptsFolder = Annotated[
    Path | None,
    typer.Option(
        "--scripts",
        metavar="DIR",
        help="Where to write a script that reproduces each wrong or failed case.",
        show_default="beside the report",
    ),
]
JunitFile = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Write JUnit XML.")]
ShowDiff = Annotated[bool, typer.Option("--diff", help="Print the whole diff of every hot loop that changed.")]
# Accepted where it does nothing, so that one set of options serves every command of a script.
IgnoredResults = Annotated[Path | None, typer.Option("--results", hidden=True)]
