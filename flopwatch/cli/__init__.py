"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import logging
import os
import signal
import sys
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import Exit, UserError, log
from . import bisect, cache, compare, gate, history, nightly, profile, publish, run
from .options import Verbose
from .tracebacks import tracebacks

app = typer.Typer(
    help="Continuous benchmarking for Triton and Gluon GPU kernels.",
    epilog="Exit status: 0 fine; 1 something is slower, suspect, wrong, failed or missing; 2 bad usage or input; "
    "3 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(run.list_cases)
for command in (
    run.build,
    run.run,
    compare.compare,
    gate.gate,
    bisect.bisect,
    profile.profile,
    history.changes,
    history.triage,
    publish.dashboard,
    publish.export,
    nightly.nightly,
    nightly.doctor,
):
    app.command()(command)
app.add_typer(cache.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"flopwatch {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    verbose: Verbose = False,
) -> None:
    pass


class _Notes(logging.Handler):
    """Looks up standard error for each note, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(f"{'Warning: ' if record.levelno >= logging.WARNING else ''}{record.getMessage()}")


def _say(text: str) -> None:
    from ..core.text import printable

    print(printable(text), file=sys.stderr)


def _unwind(number: int, _frame: object) -> None:
    """Ends as on Ctrl-C, so that temporary folders are removed. `timeout` sends its signal twice."""
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # Not under nohup.
            signal.signal(number, _unwind)
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="flopwatch")
    except BrokenPipeError:
        os._exit(Exit.PROBLEM)
    except UserError as error:
        _say(f"Error: {error}")
        sys.exit(Exit.USAGE)
    except OSError as error:
        _say(f"Error: {error}. Check the path, its permissions and the free space, then run the command again.")
        sys.exit(Exit.USAGE)
    finally:
        tracebacks.hint()
