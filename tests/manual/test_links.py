"""Every link within the manual leads somewhere, and so does every page that the source names."""

import re
import subprocess
from urllib.parse import unquote, urlsplit

import pytest

from tests.manual.pages import PAGES, ROOT, anchors, links, name_of


def is_broken(address, page):
    url = urlsplit(address)
    if url.scheme:
        return False
    target = page.parent / unquote(url.path) if url.path else page
    if not target.exists():
        return True
    return bool(url.fragment) and target.suffix == ".md" and unquote(url.fragment) not in anchors(target.read_text())


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_exist(page):
    assert [address for address in links(page.read_text()) if is_broken(address, page)] == []


def test_pages_that_the_source_names_exist():
    pattern = r"(^|[^/[:alnum:]])docs/[[:alnum:]_/-]+\.md(#[[:alnum:]_-]+)?"
    search = ["git", "grep", "-IoE", pattern, "--", ":!*.md", ":!*.csv", ":!results"]
    found = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line for line in found if is_broken(re.search(r":.?(docs/.*)", line)[1], ROOT / "README.md")] == []


def test_a_broken_link_is_found(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# The `gate`, again\n# Twice\n# Twice\n```\n# Code\n```\n"
        "[a](#the-gate-again) [b](page.md#twice-1) [c](https://example.org/x) [d](#code) ![e](gone.png)"
    )
    assert [address for address in links(page.read_text()) if is_broken(address, page)] == ["#code", "gone.png"]
