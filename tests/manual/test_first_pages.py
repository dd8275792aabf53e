"""Getting started does what it says, and the README shows nothing else."""

import subprocess

from tests.manual.pages import PAGES, ROOT, blocks, links
from tests.manual.reader import follow, not_printed

README, GETTING_STARTED = ROOT / "README.md", ROOT / "docs/getting-started.md"


def test_getting_started_does_what_it_says(tmp_path):
    project = follow(GETTING_STARTED, tmp_path)
    assert list((project / "local-results/records").rglob("*.json"))


def test_the_readme_runs_targets_of_make_and_shows_output_that_getting_started_has():
    commands, output = (block.text for block in blocks(README.read_text()))
    dry_run = f'set -e; make() {{ command make --dry-run "$@"; }}\n{commands}'
    planned = subprocess.run(["bash", "-c", dry_run], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "flopwatch run" in planned
    assert "pytest" in planned
    checked = "".join(block.text for block in blocks(GETTING_STARTED.read_text()) if "output" in block.comments)
    assert not_printed(output, checked) == []


def test_the_readme_links_every_page():
    assert set(PAGES) - {ROOT / address for address in links(README.read_text())} == {README}
