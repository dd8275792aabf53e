import os

import pytest
from playwright.sync_api import Error, expect

from figures.browser import chromium, dashboard
from tests.report.pages.visiting import SHIPPED

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    try:
        with chromium() as browser:
            yield browser
    except Error as error:
        pytest.skip(f"needs Chromium: {error.message.splitlines()[0]}")


@pytest.fixture
def page(browser):
    """It may load nothing from another host, and nothing that a user's text names."""
    page = browser.new_page(viewport={"width": 1400, "height": 1400})
    page.set_default_timeout(60_000)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    yield page
    page.close()
    own = ("http://localhost", "file:", "blob:", "data:")
    assert [url for url in requested if "leak" in url.partition("?")[0] or not url.startswith(own)] == []


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """The dashboard on the real results, in a Python that can import neither torch nor Triton."""
    blockers = tmp_path_factory.mktemp("blockers")
    for name in ("torch", "triton"):
        (blockers / f"{name}.py").write_text("raise ImportError")
    path = os.pathsep.join(filter(None, [str(blockers), os.environ.get("PYTHONPATH")]))
    with dashboard("--results", SHIPPED, PYTHONPATH=path) as (address, _):
        yield address
