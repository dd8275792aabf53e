"""Pins a release: `python -m tests.release.pin DIR`, where DIR holds a suite.py and a flopwatch.toml like format1's.

The flopwatch that is installed stores every kind of file there, timed on the stand-in, and describes its interface.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from figures import planted
from tests.conftest import build_stand_in, run_flopwatch
from tests.release import interface
from tests.tritons.fakes import git


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200)
        self.end_headers()


def store_everything(project, stand_in):
    commits = planted.plant(project / "triton", 4, {2: {"REPEAT": 2}})
    server = HTTPServer(("127.0.0.1", 0), Webhook)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    hook = {"FLOPWATCH_WEBHOOK": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}

    def run(*words, env=stand_in):
        done = run_flopwatch(*words, cwd=project, env=env)
        assert done.status in (0, 1), done.err

    for head in (commits[0], commits[3]):
        git(project / "triton", "branch", "-f", "tonight", head)
        run("nightly", env=stand_in | hook)
    run("run", "--triton", commits[0], "--triton", commits[3], "--config", "flat")
    run("run", "--target", "gfx942", "--target", "sm90", env={})
    run("triage", "accept", "gemm", "--at", commits[3], "-m", "Worth it.", "--url", "https://example.org/1")
    run("triage", "reopen", "gemm", "--at", commits[3], "-m", "It is not.")
    run("build", *(word for commit in commits for word in ("--triton", commit)), "--bundle", "builds.zip")
    return commits


def main(folder):
    os.environ.update(TRITON_DISABLE_LINE_INFO="1", LOGNAME="test")  # Keeps this machine out of the files.
    with tempfile.TemporaryDirectory(prefix="pin-") as scratch:
        project, stand_in = shutil.copytree(folder, Path(scratch, "project")), build_stand_in(Path(scratch))
        commits = store_everything(project, stand_in)
        derived = shutil.ignore_patterns("asv", ".*")
        shutil.copytree(project / "results", folder / "results", ignore=derived)
        shutil.copy(project / "builds.zip", folder)
        answers = interface.json_answers(run_flopwatch, project, commits, stand_in)
    facts = {
        "imports": interface.imports(),
        "options": interface.options(),
        "pages": interface.pages(),
        "json": interface.json_fields(answers),
    }
    pinned = {"commits": commits, "changes": answers["changes"], "triage": answers["triage"]}
    pinned |= {name: sorted(set(found)) for name, found in facts.items()}
    (folder / "interface.json").write_text(json.dumps(pinned, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
