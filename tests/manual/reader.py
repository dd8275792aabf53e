"""Follows a page as its reader would: in one shell, in a new git project that has a copy of examples/.

Each `sh` block is run. A `python` or `toml` block that starts with a comment holding only a file name is written to
that file. An HTML comment on the line before a block changes this:

    <!-- exits 1 -->       a command of the block ends with that status, and the others with that or 0
    <!-- needs a GPU -->   it is not run, whatever follows "needs"
    <!-- output -->        it holds lines that the `sh` block before it prints; `...` stands for anything
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.manual.pages import ROOT, blocks

BIN = Path(sys.executable).parent
# A first run downloads its Tritons.
TIMEOUT = 1200
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")
COMMENT = re.compile(r"exits \d+|needs .+|output")
# Only times and absolute paths may differ from what a page shows.
VARYING = re.compile(
    r"\d{4}-?\d\d-?\d\d(?:[T ]\d\d[\w:.+-]*\w)?(?!\w)|\b\d+:\d\d\b"
    r"|\b\d[\d.,]* (?:[nµm]?s|seconds?)\b|(?<![^\s'\"(])/[^\s'\"),]*\w"
)
GIT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Reader"), ("EMAIL", "reader@example.org"))
}
# The folder and the exported variables pass from one block to the next, through the file that is the first argument.
SCRIPT = """\
state=$1 expected=$2 seen=0
. "$state"
trap '{ export -p; printf "cd %q\\n" "$PWD"; } >"$state"' EXIT
trap 'seen=$?; [ $seen = $expected ] || exit $seen' ERR
make() { ln -sfn VENV .venv && command make --no-print-directory --file MAKEFILE --old-file .venv/ready "$@"; }
""".replace("MAKEFILE", shlex.quote(str(ROOT / "Makefile"))).replace("VENV", shlex.quote(sys.prefix))


def follow(page, folder):
    """Fails at the first block that does not do what the page says. Gives the project's folder."""
    shell, printed = Shell(folder), None
    for block in blocks(page.read_text()):
        place = f"{page.name}:{block.line}"
        unknown = [comment for comment in block.comments if not COMMENT.fullmatch(comment)]
        assert not unknown, f"{place}: say 'exits N', 'needs ...' or 'output', not {unknown}."
        said = dict(comment.partition(" ")[::2] for comment in block.comments)
        if "needs" in said:
            printed = None
        elif "output" in said:
            assert printed is not None, f"{place}: no command was run before this output. Take its comment away."
            absent = "\n".join(not_printed(block.text, printed))
            assert not absent, f"{place}: these lines were not printed:\n{absent}\n\nThe command printed:\n{printed}"
        elif block.language == "sh":
            assert "flopwatch dashboard" not in block.text, f"{place}: it would never end. Say that it needs a browser."
            expected = int(said.get("exits", 0))
            status, printed = shell.run(block.text, expected)
            assert status == expected, f"{place}: status {status}, not {expected}, from\n{block.text}\n{printed}"
            assert "Traceback" not in printed or "--verbose" in block.text, f"{place}:\n{printed}"
        elif block.language in ("python", "toml") and (name := FILE_NAME.match(block.text)):
            path = shell.project / name[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text)
    return shell.project


def not_printed(shown, printed):
    """A page may cut or wrap a long line, but not within a word or a number."""
    text = "\n".join(map(_steady, printed.splitlines()))

    def is_printed(line):
        pattern = ".*".join(re.escape(part.strip()) for part in _steady(line).split("..."))
        return re.search(rf"(?<!\S){pattern}(?!\S)", text)

    return [line for line in shown.splitlines() if line.strip() and not is_printed(line)]


def _steady(line):
    return VARYING.sub("*", " ".join(line.split()))


class Shell:
    def __init__(self, folder):
        self.project, self.state = folder / "project", folder / "state.sh"
        self.state.touch()
        shutil.copytree(ROOT / "examples", self.project / "examples", ignore=shutil.ignore_patterns("__pycache__"))
        status, printed = self.run("git init -q -b main && git add . && git commit -qm 'Add the examples'")
        assert status == 0, printed

    def run(self, commands, expected=0):
        """The status, and both streams as a terminal would mix them."""
        # Under `make test`, this keeps its options from a page's own `make`.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
        with subprocess.Popen(
            ["bash", "-c", f"{SCRIPT}{commands}\nexit $seen", "bash", self.state, str(expected)],
            cwd=self.project,
            env=inherited | GIT_IDENTITY | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                printed = process.communicate(timeout=TIMEOUT)[0]
            except BaseException:
                os.killpg(process.pid, signal.SIGTERM)
                raise
        return process.returncode, printed
