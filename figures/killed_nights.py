"""Kills one night with SIGKILL before each of its lasting effects in turn, runs it again, and audits what is left.

The night finds a planted commit, bisects it, publishes, and opens an issue. With --timed the commit is slower, which
needs a GPU; otherwise it is wrong.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from flopwatch.store.folder import Store

from . import planted
from .github_stand_in import REPOSITORY, Hub, serving

SETTINGS = f"""
suite = "suite.py"
triton_repo = "triton"
build_command = "{planted.BUILD_COMMAND}"
[nightly]
triton_branch = "tonight"
remote = "remote.git"
repository = "{REPOSITORY}"
site = "site"
"""
# Runs the command line. It lists each effect as it comes, and dies before the first that matches for the nth time.
MORTAL = r"""
import os, re, signal, sys
pattern, left, effects = sys.argv.pop(1), int(sys.argv.pop(1)), os.open("effects", os.O_WRONLY | os.O_CREAT)

def watch(event, arguments):
    global left
    if event in ("os.rename", "os.link", "os.remove"):
        path = str(arguments[event != "os.remove"])
        what = not path.endswith(".tmp") and re.search(r"\b(results|site|journal|tritons)/[^.].*", path)
    elif event == "subprocess.Popen":
        what = re.search(r"(?<=^git )(fetch|push)", " ".join(map(str, arguments[1])))
    else:
        what = event == "http.client.send" and re.match(r"(POST|PATCH) \S+", str(arguments[1])[2:])
    if what:
        os.write(effects, f"{event} {what[0]}\n".encode())
        left -= bool(re.search(pattern, what[0]))
        if left == 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
from flopwatch.cli import main
main()
"""
KEPT = ("results", "site", "remote.git")


class Trials:
    def __init__(self, folder: Path, hub: Hub, timed: bool = False) -> None:
        """Runs the night before, from which every trial starts."""
        self.folder, self.hub = folder, hub
        self.commits = planted.plant(folder / "triton", 3, {1: {"REPEAT": 2} if timed else planted.WRONG})
        (folder / "suite.py").write_text(planted.SUITE)
        (folder / "flopwatch.toml").write_text(SETTINGS)
        self._git(".", "init", "-q", "--bare", "remote.git")
        self._git("triton", "branch", "tonight", self.commits[0])
        self._night()
        self._git("triton", "branch", "-f", "tonight", self.commits[-1])
        for name in KEPT:
            shutil.copytree(folder / name, folder / "before" / name)

    def faults(self, pattern: str = "", nth: int = 1) -> list[str] | None:
        """After a kill before the nth effect that matches, and a second run. None if the night has no such effect."""
        for name in KEPT:
            shutil.rmtree(self.folder / name)
            shutil.copytree(self.folder / "before" / name, self.folder / name)
        self.hub.data["issues"], self.hub.posts = [], []
        if self._night(pattern, nth) >= 0:
            return None
        self.last_effect = (self.folder / "effects").read_text().splitlines()[-1]
        status, results = self._night(), self.folder / "results"
        published = self._git("remote.git", "ls-tree", "-r", "--name-only", "results").split()
        stored = [str(path.relative_to(results)) for path in results.glob("[!.]*/**/[!.]*") if path.is_file()]
        titles = [issue["title"] for issue in self.hub.data["issues"]]
        audit = {
            "the status is not 1": status == 1,
            "not one record a night": len(list(Store(results).records())) == 2,
            "not one bisection": len(list(results.glob("bisections/*.json"))) == 1,
            "not all is published": sorted(published) == sorted(n for n in stored if not n.startswith("asv/")),
            "not one issue on the commit": len(titles) == 1 and self.commits[1][:10] in titles[0],
            "the site lacks the night": self.commits[-1][:10] in (self.folder / "site/index.html").read_text(),
            "not one piece of news": len({post["id"] for post in self.hub.posts}) == 1,
            "the webhook's post was repeated": len(self.hub.posts) <= 1,
        }
        return [fault for fault, is_fine in audit.items() if not is_fine]

    def _night(self, pattern: str = "", nth: int = -1) -> int:
        (self.folder / "effects").unlink(missing_ok=True)
        variables = os.environ | self.hub.variables | {"FLOPWATCH_WEBHOOK": f"{self.hub.url}/hook"}
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-c", MORTAL, pattern, str(nth), "nightly"]
            return subprocess.call(command, cwd=self.folder, env=variables, stderr=log)

    def _git(self, where: str, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.folder / where, text=True)


def main(timed: bool = False) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Hub()) as hub:
        os.environ["FLOPWATCH_CACHE"] = f"{folder}/cache"
        trials, nth, faulty = Trials(Path(folder), hub, timed), 0, 0
        while True:
            # So that every trial builds its Tritons, and has the same effects.
            shutil.rmtree(f"{folder}/cache/tritons")
            if (faults := trials.faults(nth=nth + 1)) is None:
                break
            nth, faulty = nth + 1, faulty + bool(faults)
            effect = re.sub(r"\d{8}T[\d.]+Z|[0-9a-f]{8,}", "*", trials.last_effect)
            print(f"{nth:3} before {effect}: {'; '.join(faults) or 'whole'}", flush=True)
        print(f"{nth} kills, of which {faulty} lost or doubled something.")


if __name__ == "__main__":
    typer.run(main)
