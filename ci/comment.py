"""Puts a gate's report into its pull request's one comment, and its outcome on the commit.

Usage: comment.py COMMIT SECTION CONCLUSION REPORT. The report may come from a fork, so it is only ever text.
"""

import os
import re
import sys
from pathlib import Path

from flopwatch.core.text import printable
from flopwatch.nightly.github import GitHub

MARKER = "<!-- flopwatch gate -->"
AUTHOR = "github-actions[bot]"
SECTION = re.compile(r"<!-- section (\w+) (\w+) -->\n(.*?)(?=\n<!-- section |\Z)", re.DOTALL)
# Three sections fit GitHub's 65,536 characters.
SECTION_CHARS = 20_000


def comment(github: GitHub, commit: str, section: str, conclusion: str, report: Path) -> None:
    state = "success" if conclusion == "success" else "failure"
    github.send("POST", f"/statuses/{commit}", state=state, context=f"flopwatch/{section}")
    text = f"The gate wrote no report, and ended in {conclusion}."
    if report.is_file() and not report.is_symlink():
        with report.open(errors="replace") as file:
            text = printable(file.read(SECTION_CHARS)).replace("<!--", "&lt;!--")
    text = re.sub(r"(?m)(^|\s)@(?=\w)", "\\1@\N{WORD JOINER}", text)
    # A report on a commit that is no longer the head is of no use.
    for pull in (pull for pull in github.every("/pulls", state="open") if pull["head"]["sha"] == commit):
        comments = github.every(f"/issues/{pull['number']}/comments")
        ours = next((c for c in comments if c["body"].startswith(MARKER) and c["user"]["login"] == AUTHOR), None)
        sections = {name: body for name, of, body in SECTION.findall(ours["body"] if ours else "") if of == commit}
        sections[section] = f"**{section}**, for {commit[:10]}\n\n{text}"
        body = MARKER + "".join(f"\n<!-- section {name} {commit} -->\n{sections[name]}" for name in sorted(sections))
        if ours:
            github.send("PATCH", f"/issues/comments/{ours['id']}", body=body)
        else:
            github.send("POST", f"/issues/{pull['number']}/comments", body=body)


if __name__ == "__main__":
    _, commit, section, conclusion, report = sys.argv
    comment(GitHub(os.environ["GITHUB_REPOSITORY"]), commit, section, conclusion, Path(report))
